"""What further cores add to one daemon's throughput.

    python -m benchmarks.cores [--cores 2] [--calls 48] [--call-seconds 180]

Paced calls would need a core for their sender. These arrive over AudioSocket as fast as they are
read, which costs the sender little, with every update written and a database.
"""

import argparse
import os
import selectors
import socket
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import soundfile

from edge_accent.audio.resampling import RATE
from edge_accent.bundle import EXAMPLE

from .callers import Served, wire
from .tables import print_table

_FRAME_BYTES = 3200


def send_all(socks: list[socket.socket], stream: bytes) -> None:
    with selectors.DefaultSelector() as selector:
        for sock in socks:
            sock.setblocking(False)
            selector.register(sock, selectors.EVENT_WRITE, memoryview(stream))
        while selector.get_map():
            for key, _ in selector.select():
                sock = key.fileobj
                if rest := key.data[sock.send(key.data) :]:
                    selector.modify(sock, selectors.EVENT_WRITE, rest)
                else:
                    selector.unregister(sock)
                    sock.close()


def await_legs(daemons: list[Served], count: int) -> None:
    """Until each has so many."""
    for daemon in daemons:
        while (metrics := daemon.metrics())["legs"] != count:
            if metrics["legs_refused_total"]:
                sys.exit("the daemon refused calls; try fewer")
            time.sleep(0.05)


@contextmanager
def serving(cores: list[int]) -> Iterator[Served]:
    workers = len(cores) if len(cores) > 1 else 0
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "results.jsonl").open("w") as output,
        Served(
            f"--workers={workers}",
            f"--db={folder}/results.db",
            feeds=["audiosocket"],
            stdout=output,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        ) as daemon,
    ):
        send_all(connect([daemon], workers), b"")
        await_legs([daemon], 0)  # so each worker has started
        yield daemon


def connect(daemons: list[Served], count: int) -> list[socket.socket]:
    addresses = [daemon.address("audiosocket") for daemon in daemons]
    socks = [socket.create_connection(address) for address in addresses * count]
    await_legs(daemons, count)
    return socks


def measure(layout: list[list[int]], calls: int, samples: np.ndarray) -> tuple[float, float, float]:
    """Times real time, processor seconds and resident MiB, of a daemon on each list of cores."""
    stream = wire.audiosocket_call(str(uuid.uuid4()), samples.tobytes(), size=_FRAME_BYTES)
    with ExitStack() as stack:
        daemons = [stack.enter_context(serving(cores)) for cores in layout]

        def total(metric: str) -> float:
            return sum(daemon.metric(metric) for daemon in daemons)

        socks = connect(daemons, calls // len(daemons))
        cpu_s, start = total("process_cpu_seconds_total"), time.monotonic()
        send_all(socks, stream)
        await_legs(daemons, 0)
        speed = len(socks) * len(samples) / RATE / (time.monotonic() - start)
        cpu_s = total("process_cpu_seconds_total") - cpu_s
        return speed, cpu_s, total("process_resident_memory_bytes") / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audio", type=Path, default=EXAMPLE, help="mono, at 8 kHz")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--calls", type=int, default=48)
    parser.add_argument("--call-seconds", type=int, default=180)
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    speech = soundfile.read(options.audio, dtype="int16")[0]
    samples = np.resize(speech, options.call_seconds * RATE)
    cores = sorted(os.sched_getaffinity(0))[-options.cores :]
    layouts = {
        "one core": [cores[-1:]],
        "one daemon on all": [cores],
        "a daemon on each": [[core] for core in cores],  # the most that the machine can give
    }
    # In turns, since a shared machine's speed drifts.
    runs = [
        [measure(layout, options.calls, samples) for layout in layouts.values()]
        for _ in range(options.runs)
    ]
    by_layout, rows = np.swapaxes(runs, 0, 1), []
    for name, own in zip(layouts, by_layout, strict=True):
        speed, cpu_s, mib = np.median(own, axis=0)
        gains = np.quantile(own[:, 0] / by_layout[0, :, 0], (0.5, 0, 1))
        gain = "{:.2f} ({:.2f} to {:.2f})".format(*gains)
        rows.append([name, f"{speed:,.0f}", gain, cpu_s, f"{mib:.0f}"])
    print_table(["", "times real time", "times one core", "processor seconds", "MiB"], rows)
    print("\nTarget for one daemon on two cores: 1.8 times one core.")


if __name__ == "__main__":
    main()
