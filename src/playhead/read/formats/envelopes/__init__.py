"""Recorded messages: a payload in an envelope, with its time, key, headers and offset."""
