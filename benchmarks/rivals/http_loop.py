"""A thread and a kept-alive connection for each key, as Playhead has: http_loop.py FILE URL KEY."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests

path, url, key = sys.argv[1:]


def post(lines: list[bytes]) -> None:
    with requests.Session() as session:
        session.trust_env = False  # or it would read the environment again for each request
        session.headers["Content-Type"] = "application/json"
        for line in lines:
            session.post(url, line, timeout=30).raise_for_status()


by_key: dict[object, list[bytes]] = {}
for line in Path(path).read_bytes().splitlines():
    by_key.setdefault(json.loads(line)[key], []).append(line)
with ThreadPoolExecutor(len(by_key)) as pool:
    list(pool.map(post, by_key.values()))
