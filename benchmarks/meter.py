"""Runs a command and writes what it used to a file: meter.py FILE COMMAND...

A process inherits its parent's peak memory, so the parent must be one as small as this.
Memory is the resident size of the command and all its descendants together, read from /proc.
"""

import os
import select
import sys
import time

SAMPLE_SECONDS = 0.02


def status_of(pid: int) -> tuple[int, int]:
    """Its parent, and its resident bytes."""
    try:
        with open(f"/proc/{pid}/stat") as file:  # noqa: PTH123
            fields = file.read().rpartition(")")[2].split()
        return int(fields[1]), int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
    except (OSError, IndexError):
        return 0, 0


def running() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}  # noqa: PTH208


seen, began = running(), time.perf_counter()
root = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ)
family, ended, peak = {root}, os.pidfd_open(root), 0
while not select.select([ended], [], [], SAMPLE_SECONDS)[0]:
    # Before the newcomers are added: until it runs its program, a child shows its parent's memory.
    peak = max(peak, sum(status_of(pid)[1] for pid in family))
    for pid in sorted((now := running()) - seen):
        if status_of(pid)[0] in family:
            family.add(pid)
    seen, family = now, family & now
seconds = time.perf_counter() - began
_, status, usage = os.wait4(root, 0)
megabytes = max(peak / 1024, usage.ru_maxrss) / 1024
with open(sys.argv[1], "w") as file:  # noqa: PTH123
    print(seconds, usage.ru_utime + usage.ru_stime, megabytes, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
