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


def await_legs(daemon: Served, count: int) -> None:
    while (metrics := daemon.metrics())["legs"] != count:
        if metrics["legs_refused_total"]:
            sys.exit("the daemon refused calls; try fewer")
        time.sleep(0.05)


def measure(cores: list[int], calls: int, samples: np.ndarray) -> tuple[float, float, float]:
    """Times real time, processor seconds and resident MiB."""
    workers = len(cores) if len(cores) > 1 else 0
    stream = wire.audiosocket_call(str(uuid.uuid4()), samples.tobytes(), size=_FRAME_BYTES)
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
        address = daemon.address("audiosocket")
        socks = [socket.create_connection(address) for _ in range(workers)]
        await_legs(daemon, workers)
        send_all(socks, b"")
        await_legs(daemon, 0)  # so each worker has started
        socks = [socket.create_connection(address) for _ in range(calls)]
        await_legs(daemon, calls)
        cpu_s, start = daemon.metric("process_cpu_seconds_total"), time.monotonic()
        send_all(socks, stream)
        await_legs(daemon, 0)
        speed = calls * len(samples) / RATE / (time.monotonic() - start)
        cpu_s = daemon.metric("process_cpu_seconds_total") - cpu_s
        return speed, cpu_s, daemon.metric("process_resident_memory_bytes") / 2**20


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
    cores, counts = sorted(os.sched_getaffinity(0)), (1, options.cores)
    # In turns, since a shared machine's speed drifts.
    runs = np.array(
        [[measure(cores[-n:], options.calls, samples) for n in counts] for _ in range(options.runs)]
    )
    rows = [
        [count, f"{speed:,.0f}", cpu_s, f"{mib:.0f}"]
        for count, (speed, cpu_s, mib) in zip(counts, np.median(runs, axis=0), strict=True)
    ]
    print_table(["cores", "times real time", "processor seconds", "MiB"], rows)
    least, median, most = np.quantile(runs[:, 1, 0] / runs[:, 0, 0], (0, 0.5, 1))
    print(f"\n{median:.2f} times the throughput ({least:.2f} to {most:.2f}).")
    print("Target for two cores: 1.8.")


if __name__ == "__main__":
    main()
