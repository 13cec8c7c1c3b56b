"""One POST after another on a kept-alive connection: http_loop.py FILE URL."""

import sys
from pathlib import Path

import requests

with requests.Session() as session, Path(sys.argv[1]).open("rb") as lines:
    session.headers["Content-Type"] = "application/json"
    for line in lines:
        session.post(sys.argv[2], line[:-1], timeout=30).raise_for_status()
