"""KQL tables for a scenario's streams."""
