"""What a scenario holds, and what replaying it would take."""
