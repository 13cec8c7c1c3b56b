"""Runs doctor, replay, verify and record against a hub, and prints what differed from the stand-in.

It is for a hub that is meant for tests: it sends a few hundred small events there.
Example: python -m tests.first_run --namespace NAME.servicebus.windows.net --hub events
"""

import argparse
import json
import os
import re
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from playhead.core.recording import FORMAT, VERSION
from playhead.core.stream import CONTROL_FIELDS
from tests.standins.guard import safe_environment
from tests.standins.hub import Hub
from tests.standins.identity import Identity

KEYS = [f"{stem}{number}" for stem in ("", "key-", "KEY-", "ship-ä-") for number in range(25)]
_TYPED = [["text", "a"], ["bytes", {"base64": "/wA="}], ["long", 2**40], ["real", 0.5]]
_TYPED += [["flag", True], ["none", None], ["time", {"time": "2025-03-04T05:30:00.123000Z"}]]
# Each is a stream of one message.
CASES = {
    "binary-payload": {"key": "k", "base64": "/wAB"},
    "empty-payload": {"key": "k", "text": ""},
    "tombstone": {"key": "k"},
    "no-key": {"text": "a"},
    "empty-key": {"key": "", "text": "a"},
    "binary-key": {"key": {"base64": "/wA="}, "text": "a"},
    "longest-plain-key": {"key": "k" * 128, "text": "a"},
    "long-key": {"key": "k" * 129, "text": "a"},
    "typed-headers": {"headers": _TYPED, "text": "a"},
    "repeated-headers": {"headers": [["hop", "a"], ["hop", "b"]], "text": "a"},
    "several-frames": {"text": "a" * 100_000},
}


def write_scenario(folder, streams):
    folder.mkdir()
    for name, messages in streams.items():
        lines = [{"__meta__": {"format": FORMAT, "version": VERSION, "topic": name}}]
        for offset, message in enumerate(messages):
            lines.append(
                {"time": "2025-03-04T05:30:00Z", "partition": "0", "offset": offset, **message}
            )
        (folder / f"{name}.ndjson").write_text("".join(json.dumps(it) + "\n" for it in lines))
    return folder


def observe(kind, options, environment, folder, label):
    """What a hub does, as a dict of things that should be the same on every hub."""
    seen = {}

    def run(step, *arguments):
        command = [sys.executable, "-m", "playhead", *map(str, arguments), *options]
        done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
        seen[f"{step}: exit code"] = done.returncode
        if done.returncode:
            print(f"{step} said:\n{done.stdout}{done.stderr}", file=sys.stderr)
        return done

    folder.mkdir()
    keyed = [{"key": key, "json": {"n": number}} for number, key in enumerate(KEYS)]
    ours = write_scenario(
        folder / f"{label}-a", {k: [v] for k, v in CASES.items()} | {"ours": keyed}
    )
    theirs = write_scenario(folder / f"{label}-b", {"theirs": keyed})
    target = "--target", kind
    said = run("doctor", "doctor", *target).stdout
    seen |= {f"doctor: {k}": v for k, v in re.findall(r"(?m)^(\w+) +(\w+(?: checked)?) ", said)}
    seen["doctor: sends to a partition id"] = "to every partition" in said
    if run("replay", "replay", "--scenario", ours, *target).returncode:
        return seen
    run("replay by key", "replay", "--scenario", theirs, *target, "--by-key")
    counts = json.loads(
        run("verify", "verify", "--scenario", ours, *target, "--json").stdout or "{}"
    )
    for name in ("expected", "found", "missing", "altered", "repeats", "out_of_order"):
        seen[f"verify: {name}"] = counts.get(name)
    span = "--since", "10m", "--until", "now"
    run("record", "record", "--from", "eventhub", *span, "--output", folder / "recorded")
    return seen | _recorded(folder / "recorded", label)


def _recorded(folder, label):
    lines = (line for path in folder.glob("*.ndjson") for line in path.read_bytes().splitlines())
    seen, partitions = {}, {"ours": {}, "theirs": {}}
    for message in (json.loads(line) for line in lines if label.encode() in line):
        body, headers = message.get("json", {}), message.pop("headers", None) or []
        stream = (body | dict(headers))["_stream"]
        partition, _, _ = map(message.pop, ("partition", "offset", "time"))
        if stream in partitions:
            partitions[stream][message.get("key")] = partition
            continue
        for name in CONTROL_FIELDS:
            body.pop(name, None)
        seen[f"record: {stream}"] = message, [it for it in headers if it[0] not in CONTROL_FIELDS]
    ours, theirs = partitions.values()
    seen["record: keys seen, sent to a partition and by key"] = len(ours), len(theirs)
    apart = sum(ours.get(key) != partition for key, partition in theirs.items())
    return seen | {"keys that the hub puts in another partition than Playhead does": apart}


def main(arguments=None):
    parser = argparse.ArgumentParser("python -m tests.first_run", description=__doc__)
    parser.add_argument("--target", choices=["eventhub", "eventstream"], default="eventhub")
    parser.add_argument("--namespace", required=True)
    parser.add_argument("--hub", required=True)
    given, more = parser.parse_known_args(arguments)
    label = f"first-run-{uuid.uuid4().hex[:8]}"
    with TemporaryDirectory() as scratch:
        with closing(Identity()) as identity, Hub() as hub:
            environment = safe_environment(identity, scratch)
            expected = observe(given.target, hub.options, environment, Path(scratch, "a"), label)
        options = ["--namespace", given.namespace, "--hub", given.hub, *more]
        found = observe(given.target, options, os.environ, Path(scratch, "b"), label)
    differences = [name for name in expected | found if expected.get(name) != found.get(name)]
    for name in differences:
        print(
            f"{name}\n  stand-in: {expected.get(name)!r:.300}\n  your hub: {found.get(name)!r:.300}"
        )
    print(f"{len(differences)} of {len(expected)} observations differed from the stand-in.")
    has_failed = any(code for name, code in found.items() if name.endswith("exit code"))
    return int(bool(differences) or has_failed)


if __name__ == "__main__":
    sys.exit(main())
