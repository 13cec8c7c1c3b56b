"""What a backfill has to send, and the record of what it has sent. It knows no Prefect."""
