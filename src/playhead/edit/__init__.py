"""Finds and replaces fields in a whole batch of JSON. Every other byte stays as it is."""
