"""A scenario with every kind of file, to be put into a store."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def files():
    """Names and contents. Each event has a number `n`, in the order of play."""
    parquet = pa.BufferOutputStream()
    pq.write_table(pa.table({"seen": ["2025-01-01T00:00:03Z"], "n": [3]}), parquet)
    record = b'{"timestamp":"2025-01-01T00:00:0%dZ","n":%d}\n'
    return {
        "scenario.yaml": b"title: Far away\nstreams:\n  table:\n    time_field: seen\n",
        "plain.ndjson": record % (0, 0) + record % (5, 5),
        "packed.ndjson.gz": gzip.compress(record % (1, 1)),
        "cells.csv": b"timestamp,n\n2025-01-01T00:00:02Z,2\n",
        "table/day=1/part-0.parquet": bytes(parquet.getvalue()),
        "alerts/4000_Fire #4 at 100%?.json": json.dumps({"n": 4}).encode(),
        "alerts/6000_Über.json": json.dumps({"n": 6}).encode(),
        "empty.ndjson": b"",
        "_SUCCESS": b"",
        ".hidden/broken.ndjson": b"{",
    }
