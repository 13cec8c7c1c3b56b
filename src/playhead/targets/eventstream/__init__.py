"""Fabric Eventstream."""
