"""Reading and rewriting times and durations."""
