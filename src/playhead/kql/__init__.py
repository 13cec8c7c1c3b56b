"""KQL tables for a scenario's streams. Only the names are imported here, which is quick."""

from playhead.kql.names import mapping_name, table_name

__all__ = ["mapping_name", "table_name"]
