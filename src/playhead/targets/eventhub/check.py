"""Whether a replay to a hub would work."""

from contextlib import closing

from playhead.core.credentials import SignIn
from playhead.core.text import counted
from playhead.targets.base import Finding, Opening, Target
from playhead.targets.doctor import NO_STREAMS


def probe_hub(target: Target, sign_in: SignIn) -> list[Finding]:
    with closing(target.open(Opening(NO_STREAMS, sign_in))) as sink:
        hub = f"{counted(sink.lanes, 'partition')}, and takes {sink.max_event_bytes:,} bytes a send"
    allowed = (
        "The hub let a sender attach to every partition.\nOnly sending shows whether it "
        "throttles, and whether events reach a table."
    )
    return [Finding("Network", "ok", f"The hub has {hub}."), Finding("Permission", "ok", allowed)]
