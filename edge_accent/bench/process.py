"""`edge-accent serve` as a child process on one core, with its output and its costs in view."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

from ..errors import EdgeAccentError


class Served:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process, self._proc = process, Path("/proc", str(process.pid))
        self._stdout = cast(IO[bytes], process.stdout).fileno()
        self._reads: list[tuple[float, bytes]] = []
        greeting = cast(IO[bytes], process.stderr).readline().decode(errors="replace")
        if "listening" not in greeting:
            raise EdgeAccentError(f"the daemon did not start: {greeting.strip()}")
        self.ports = {
            name: range(int(first), int(last or first) + 1)
            for name, first, last in re.findall(r"(\w+)=127\.0\.0\.1:(\d+)-?(\d*)", greeting)
        }
        os.set_blocking(self._stdout, False)

    def cpu_s(self) -> float:
        user, system = (self._proc / "stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        status = (self._proc / "status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def collect(self) -> None:
        """Take what has been written, and note when. Parsing waits, to keep the sender on time."""
        with suppress(BlockingIOError):
            while data := os.read(self._stdout, 1 << 16):
                self._reads.append((time.monotonic(), data))

    def stop(self) -> list[tuple[float, dict[str, Any]]]:
        """Every result, with the time at which it was read."""
        self._process.terminate()
        os.set_blocking(self._stdout, True)
        self.collect()
        results, unfinished = [], b""
        for read_at, data in self._reads:
            *lines, unfinished = (unfinished + data).split(b"\n")
            results += [(read_at, json.loads(line)) for line in lines]
        return results


@contextmanager
def serving(arguments: Sequence[str]) -> Iterator[Served]:
    """The daemon gets the last core to itself, and this process the others, if there are any."""
    cores = sorted(os.sched_getaffinity(0))
    command = [sys.executable, "-m", "edge_accent", "serve", *arguments]
    os.sched_setaffinity(0, cores[-1:])  # the child inherits it
    try:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                os.sched_setaffinity(0, cores[:-1] or cores)
                yield Served(process)
            finally:
                process.kill()
    finally:
        os.sched_setaffinity(0, cores)
