"""Races, replayed lap by lap."""
