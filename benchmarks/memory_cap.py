"""Runs a command and its descendants under a memory cap that the kernel enforces."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")


def _own_group() -> tuple[Path, str, str]:
    """This process's memory cgroup, and what its version calls the cap and the count of kills."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    paths = {line.split(":", 2)[1]: line.split(":", 2)[2].lstrip("/") for line in lines}
    if "memory" in paths:
        return _ROOT / "memory" / paths["memory"], "memory.limit_in_bytes", "memory.oom_control"
    return _ROOT / paths[""], "memory.max", "memory.events"


def run_capped(command: Sequence[str], megabytes: int) -> tuple[int, int]:
    """The command's exit status, and how many processes the kernel killed to hold the cap."""
    parent, cap, events = _own_group()
    # Beneath the group that this process is in, so that the caps above it still hold.
    group = parent / f"headrace-{os.getpid()}"
    try:
        group.mkdir()
        try:
            (group / cap).write_text(str(megabytes * 10**6))
            enter = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(group / "cgroup.procs")]
            status = subprocess.run([*enter, *command]).returncode
            counts = dict(line.split() for line in (group / events).read_text().splitlines())
            return status, int(counts["oom_kill"])
        finally:
            group.rmdir()
    except OSError as error:
        sys.exit(
            f"Cannot cap memory with a cgroup: {error}. Pass --memory 0, and start this with\n"
            f"systemd-run --user --scope -p MemoryMax={megabytes}M -p MemorySwapMax=0"
        )
