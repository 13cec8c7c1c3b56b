"""Every network target's stand-in behind one face, for what must hold on all of them."""

import json
import threading
from contextlib import AbstractContextManager, suppress
from functools import partial

from confluent_kafka import KafkaError

from playhead.core.text import flag
from playhead.targets import TARGETS
from tests.standins import wait_until
from tests.standins.http import HttpServer
from tests.standins.hub import Hub
from tests.standins.kafka import Kafka

FAULTS = ("throttle", "drop", "lose_reply", "expire_token", "fall_silent")


class Receiver(AbstractContextManager):
    """`arrivals()` gives (place, event) in order of arrival. A place is what keeps an order.

    `faults` maps those of FAULTS that it can show to its own words for them. `inject` makes one
    meet a coming send, and `stall` holds back every acknowledgement until `recover`.
    """

    def target(self, **options):
        return TARGETS[self.kind](**self.settings | options)

    @property
    def options(self):
        stated = {"target": self.kind} | self.settings
        return [flag(name) + ("" if it is True else f"={it}") for name, it in stated.items()]

    def events(self):
        return [event for _, event in self.arrivals()]

    def count(self):
        """Grows as events arrive, and is quick."""
        return len(self.server.events)

    def fired(self):
        return {fault: self.server.faults.fired[name] for fault, name in self.faults.items()}

    def inject(self, fault):
        self.server.faults.next(self.faults[fault])

    def delay(self, seconds):
        self.server.delay = seconds

    def throttle(self):
        self.server.faults.during("throttle")

    def stall(self):
        self.server.faults.during("stall")

    def is_stalling(self):
        return self.server.faults.fired["stall"]

    def recover(self):
        self.server.faults.clear()

    def go_down(self):
        self.server.stop_listening()

    def hang_up(self):
        self.server.close_connections()

    def __exit__(self, *exception):
        self.server.close()


_SHARED = {
    "throttle": "throttle",
    "drop": "drop",
    "lose_reply": "store_then_drop",
    "fall_silent": "store_no_ack",
}


class HubReceiver(Receiver):
    faults = _SHARED | {"expire_token": "expire_token"}

    def __init__(self, kind="eventhub", **settings):
        self.kind, self.server = kind, Hub()
        self.server.retry_after = 1
        self.settings = settings_of(self.server) | settings

    def arrivals(self):
        return [
            (event.partition, json.loads(line))
            for event in self.server.events.copy()
            for line in event.body.splitlines()
        ]


def settings_of(hub):
    names = ("namespace", "hub", "custom_endpoint", "ca_file")
    return dict(zip(names, hub.options[1::2], strict=True))


class HttpReceiver(Receiver):
    faults = _SHARED | {"expire_token": 401}

    def __init__(self, kind="eventstream"):
        self.kind, self.server = kind, HttpServer()
        self.settings = {"endpoint_url": self.server.url, "token_scope": "api://standin/.default"}

    def arrivals(self):
        return [("url", request.json()) for request in self.server.events.copy()]


class KafkaReceiver(Receiver):
    """The mock cluster knows no tokens."""

    kind = "kafka"
    faults = dict.fromkeys(("throttle", "drop", "lose_reply", "fall_silent"))

    def __init__(self):
        self.server, self._cuts, self._lost_replies = Kafka(), [], 0
        self.settings = {"bootstrap_servers": self.server.bootstrap_servers, "topic": "events"}

    def arrivals(self):
        return [(record.partition, record.json()) for record in self.server.drain()]

    def count(self):
        return len(self.server.records)

    def fired(self):
        met = self.server.faults_met()
        return {it: met.count(it) for it in self.faults} | {"lose_reply": self._lost_replies}

    def inject(self, fault):
        errors = {"throttle": KafkaError.THROTTLING_QUOTA_EXCEEDED, "drop": KafkaError._TRANSPORT}
        before = self.server.faults_met().count(fault)
        self.server.answer_next(fault, errors.get(fault, 0), 0 if fault in errors else 3)
        if fault == "lose_reply":
            self._cuts.append(threading.Thread(target=self._cut_after, args=[before]))
            self._cuts[-1].start()

    def _cut_after(self, before):
        """Hang up once the request is stored, while its answer is held back."""
        with suppress(TimeoutError):
            wait_until(lambda: self.server.faults_met().count("lose_reply") > before, 10)
            self.hang_up()
            self._lost_replies += 1

    def delay(self, seconds):
        self.server.acknowledge_late(seconds)

    def throttle(self):
        self.server.fail_produce(KafkaError.THROTTLING_QUOTA_EXCEEDED, 1000)

    def stall(self):
        self.server.acknowledge_late(600)

    def is_stalling(self):
        return not self.server.late_answers_left()

    def go_down(self):
        self.server.broker_down()

    def recover(self):
        self._await_cuts()
        self.server.clear_errors()
        self.hang_up()

    def hang_up(self):
        self.server.broker_down()
        self.server.broker_up()

    def _await_cuts(self):
        while self._cuts:
            self._cuts.pop().join()

    def __exit__(self, *exception):
        self._await_cuts()
        self.server.close()


class FileReceiver(Receiver):
    kind, faults = "file", {}

    def __init__(self, path):
        self._path, self.settings = path, {"output": str(path)}

    def arrivals(self):
        return [("file", json.loads(line)) for line in self._path.read_bytes().splitlines()]

    def count(self):
        return self._path.stat().st_size if self._path.exists() else 0

    def recover(self):
        pass

    def __exit__(self, *exception):
        pass


NETWORK = {
    "eventhub": HubReceiver,
    "eventhub-pack": partial(HubReceiver, pack=True),
    "eventhub-by-key": partial(HubReceiver, by_key=True),
    "eventhub-websocket": partial(HubReceiver, transport="websocket"),
    "eventstream-hub": partial(HubReceiver, "eventstream"),
    "eventstream-http": HttpReceiver,
    "http": partial(HttpReceiver, "http"),
    "kafka": KafkaReceiver,
}


def receiver_for(name, folder):
    return FileReceiver(folder / "out.ndjson") if name == "file" else NETWORK[name]()
