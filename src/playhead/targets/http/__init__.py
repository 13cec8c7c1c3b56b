"""Any webhook."""
