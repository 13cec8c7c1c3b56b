"""The hub's side of a consumer: where it starts, and who may read beside it."""

import re
from bisect import bisect_left

from proton import Endpoint

from tests.standins.hub_log import offset_of

MOST_READERS = 5
_POSITIONS = {
    "offset": lambda event: offset_of(event.sequence),
    "sequence-number": lambda event: event.sequence,
    "enqueued-time": lambda event: event.enqueued_ms,
}


class Reader:
    def __init__(self, connection, link, group, log):
        self.connection, self.link, self.group, self.log = connection, link, group, log
        self.owner_level = (link.remote_properties or {}).get("com.microsoft:epoch")
        self._next = 0
        self._not_before = 0

    @property
    def is_attached(self):
        return self.connection.is_open and bool(self.link.state & Endpoint.LOCAL_ACTIVE)

    def seek(self):
        """Go to where the link's filter says. Returns a refusal, if there is one."""
        filters = self.link.remote_source.filter
        filters.rewind()
        if not filters.next():
            return None
        (selector,) = filters.get_object().values()
        found = re.fullmatch(r"amqp.annotation.x-opt-([a-z-]+) (>=?) '(.*)'", selector.value)
        name, value = found[1], found[3]
        if value == "@latest":
            self._next = self.log.end
            return None
        if name == "sequence-number" and int(value) >= self.log.end:
            return "com.microsoft:argument-error", (
                f"The supplied sequence number '{value}' is invalid. The last sequence number in "
                f"the system is '{self.log.end - 1}'"
            )
        least = int(value) + (found[2] == ">")
        self._next = bisect_left(self.log.events, least, key=_POSITIONS[name])
        self._not_before = least if name == "enqueued-time" else 0
        return None

    def make_room(self, readers):
        """Returns a refusal, or else throws off the readers that it outranks."""
        beside = [it for it in readers if (it.log, it.group) == (self.log, self.group)]
        highest = max((it.owner_level for it in beside if it.owner_level is not None), default=None)
        if highest is not None and (self.owner_level is None or self.owner_level < highest):
            return "amqp:link:stolen", (
                f"At least one receiver for the endpoint is created with epoch of '{highest}', "
                "and so non-epoch receiver is not allowed."
            )
        if self.owner_level is not None:
            for other in beside:
                reason = f"New receiver with higher epoch of '{self.owner_level}' is created."
                other.connection.throw_off(other.link, "amqp:link:stolen", reason)
        elif len(beside) >= MOST_READERS:
            return "amqp:resource-limit-exceeded", (
                "Exceeded the maximum number of allowed receivers per partition in a consumer "
                f"group which is {MOST_READERS}."
            )
        return None

    def deliver(self):
        """As far as the credit goes. Deliveries are settled, as the service's are."""
        link, start = self.link, max(self._next, self.log.first)
        events = self.log.events[start : start + max(link.credit, 0)]
        self._next = start + len(events)
        for event in events:
            if event.enqueued_ms >= self._not_before:
                delivery = link.delivery(b"%d" % event.sequence)
                link.stream(event.delivered())
                link.advance()
                delivery.settle()
        return len(events)
