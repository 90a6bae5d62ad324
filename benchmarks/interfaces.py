"""Time and memory through each interface that users call, on one core. Needs 600 MB of scratch."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil
import soundfile

from edge_accent import Model
from edge_accent.audio.encodings import ULAW
from edge_accent.bundle import BUNDLED_MODEL

from . import callers, peers
from .archive import PASSAGE, Archive
from .callers import wire
from .tables import print_table
from .timing import median_seconds, use_one_core

COMMAND = str(Path(sys.executable).with_name("edge-accent"))
PEER_IMPORTS = "import python_speech_features, sklearn.mixture, sklearn.neural_network"
LIVE_LEGS, LIVE_S = 200, 8

Row = tuple[str, str, str]


def peak_mib(*arguments: object) -> tuple[float, float]:
    """Wall seconds and peak resident MiB of `edge-accent score`."""
    # A child's peak starts from its parent's size, so a small process stands between.
    runner = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", runner, COMMAND, "score", *map(str, arguments)]
    seconds, kib = map(float, subprocess.check_output(command).split())
    return seconds, kib / 1024


def scored(name: str, audio_s: float, *arguments: object) -> Row:
    seconds, mib = peak_mib(*arguments)
    return name, f"{audio_s / seconds:,.0f} times real time", f"{mib:.0f}"


def command_rows(archive: Archive, scratch: Path) -> list[Row]:
    speech = np.concatenate(archive.recordings)
    clips = speech[: len(speech) // 24_000 * 24_000].reshape(-1, 24_000)
    (short := scratch / "short").mkdir()
    for number, clip in enumerate(islice(cycle(clips), 10_000)):
        soundfile.write(short / f"{number}.wav", clip, 8000, "ULAW")
    soundfile.write(scratch / "long.wav", np.resize(speech, 10 * 3600 * 8000), 8000, "ULAW")
    write_capture(scratch / "calls.pcap", speech[: 100 * 60 * 8000].reshape(100, -1))

    seconds, mib = np.median([peak_mib(short / "1.wav") for _ in range(15)], axis=0)
    peer_s = median_seconds(
        lambda: subprocess.run([sys.executable, "-c", PEER_IMPORTS], check=True)
    )
    return [
        ("`score`, one 3 s clip from a cold start", f"{seconds:.2f} s", f"{mib:.0f}"),
        ("the obvious build, its imports alone", f"{peer_s:.2f} s", ""),
        scored(f"`score`, {len(archive.paths)} readings", len(speech) / 8000, *archive.paths),
        scored(
            "`score --prompt`, the same", len(speech) / 8000, *archive.paths, "--prompt", PASSAGE
        ),
        scored("`score`, 10,000 files of 3 s", 30_000, short),
        scored("`score`, one file of ten hours", 36_000, scratch / "long.wav"),
        scored("`score`, a capture of 100 streams of a minute", 6000, scratch / "calls.pcap"),
    ]


def write_capture(path: Path, streams: np.ndarray) -> None:
    packets = [wire.rtp_packets(ULAW.encode(stream), ssrc=n) for n, stream in enumerate(streams)]

    def frame(number: int, packet: bytes) -> bytes:
        ports = 20_000 + 2 * number, 30_000 + 2 * number
        return wire.ethernet(wire.ipv4(wire.udp(packet, *ports), 1, 2))

    ticks = enumerate(zip(*packets, strict=True))
    path.write_bytes(
        wire.pcap((tick / 50, frame(*each)) for tick, now in ticks for each in enumerate(now))
    )


def library_rows(recordings: list[np.ndarray]) -> list[Row]:
    model = Model()
    calls = [wire.pieces(ULAW.encode(samples), 160) for samples in recordings]

    def stream_all(packets_per_result: int) -> None:
        for packets in calls:
            with model.stream("ulaw") as stream:
                for start in range(0, len(packets), packets_per_result):
                    for packet in packets[start : start + packets_per_result]:
                        stream.feed(packet)
                    stream.result()

    runs = {
        "library, fed 20 ms at a time": lambda: stream_all(10**6),
        "the same, asked for a result each second": lambda: stream_all(50),
        "the obvious build, given whole recordings": peers.obvious_build(recordings, 256, 1),
    }
    audio_s = sum(map(len, recordings)) / 8000
    return [
        (name, f"{audio_s / median_seconds(run, 1):,.0f} times real time", "")
        for name, run in runs.items()
    ]


def feed_row(feed: str, config: Path, other_cores: set[int]) -> Row:
    own_core = os.sched_getaffinity(0)
    with callers.Served("--config", config, feeds=[feed]) as daemon:
        os.sched_setaffinity(0, other_cores)
        process = psutil.Process(daemon.process.pid)
        calls = [callers.CALLERS[feed](daemon, 2 * number) for number in range(LIVE_LEGS)]
        for call in calls:
            next(call)
        before, start = sum(process.cpu_times()[:2]), time.monotonic()
        for step in range(round(LIVE_S / callers.STEP_S)):
            for number, call in enumerate(calls):
                due = start + (step + number / LIVE_LEGS) * callers.STEP_S
                time.sleep(max(0, due - time.monotonic()))
                next(call)
        cpu_s, mib = sum(process.cpu_times()[:2]) - before, process.memory_info().rss / 2**20
        for call in calls:
            call.close()
    os.sched_setaffinity(0, own_core)
    name = f"`serve --{feed} --http`, {LIVE_LEGS} calls of synthetic speech"
    return name, f"{100 * cpu_s / LIVE_S / LIVE_LEGS:.3f}% of a core per call", f"{mib:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    archive, cores = Archive(parser.parse_args().archive), os.sched_getaffinity(0)
    use_one_core()
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "settings.toml")).write_text(callers.SIPREC_RULE)
        rows = command_rows(archive, Path(folder)) + library_rows(archive.recordings[::13])
        others = cores - os.sched_getaffinity(0) or cores
        rows += [feed_row(feed, config, others) for feed in callers.FEEDS]
    print_table(["interface", "speed", "peak MiB"], rows)
    print(f"\nThe bundle has {BUNDLED_MODEL.stat().st_size / 1e6:.1f} MB (target 4).")
    print("Targets: 0.4 s from a cold start; 1,100 times real time; 80 MiB for any file.")


if __name__ == "__main__":
    main()
