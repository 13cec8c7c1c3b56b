"""Changes events on their way: which are sent, how often, and with what values."""
