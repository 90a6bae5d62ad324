"""One trial of the daemon under load, and the search for the most legs that it holds."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..scoring.blocks import BLOCK, MARGIN
from .load import PACKET_BYTES, PACKETS_PER_SECOND, Load, send_load
from .process import serving

DELAY_LIMIT_MS = 100
FIRST_LEGS = 50
_SENDER_PATIENCE_S = 0.2
_RESOLUTION = 1.08  # the search ends when what held and what did not are this close


@dataclass
class Trial:
    legs: int
    cpu_percent: float  # of one core, while every leg spoke
    idle_mib: float
    peak_mib: float
    dropped_packets: int
    delay_p50_ms: float
    delay_p99_ms: float
    delay_worst_ms: float
    first_score_s: float | None  # the median leg's, from its first packet
    speech_share: float
    sender_late: bool  # then the load was burstier than calls are, and a failure proves little

    @property
    def held(self) -> bool:
        return not self.dropped_packets and self.delay_p99_ms <= DELAY_LIMIT_MS

    @property
    def cpu_percent_per_leg(self) -> float:
        return self.cpu_percent / self.legs

    @property
    def kib_per_leg(self) -> float:
        return (self.peak_mib - self.idle_mib) * 1024 / self.legs


def run_trial(serve_arguments: Sequence[str], speech: bytes, legs: int, seconds: int) -> Trial:
    with serving(serve_arguments) as daemon:
        idle_mib, cpu_marks = daemon.peak_mib(), []

        def each_tick(elapsed_s: float) -> None:
            daemon.collect()
            if elapsed_s in (2, seconds):  # between these, every leg has whole blocks to score
                cpu_marks.append(daemon.cpu_s())

        load = send_load(speech, daemon.ports["rtp"], legs, seconds, each_tick)
        peak_mib = daemon.peak_mib()
        results = daemon.stop()
    # Another program may have sent to the port; its legs are none of ours.
    results = [(at, r) for at, r in results if (r["call"], r["leg"]) in load.start_ticks]
    finals = [result for _, result in results if result["event"] == "final"]
    received_s = sum(final["audio_s"] for final in finals)
    delays, first_scores = _timings(load, results)
    return Trial(
        legs,
        100 * (cpu_marks[1] - cpu_marks[0]) / (seconds - 2),
        idle_mib,
        peak_mib,
        legs * load.packets_per_leg - round(received_s * PACKETS_PER_SECOND),
        *(1000 * np.quantile(delays or [seconds], (0.5, 0.99, 1))).tolist(),
        float(np.median(first_scores)) if first_scores else None,
        sum(final["speech_s"] for final in finals) / (received_s or 1),
        load.lateness_s > _SENDER_PATIENCE_S,
    )  # type: ignore[call-arg]


def _timings(
    load: Load, results: list[tuple[float, dict[str, Any]]]
) -> tuple[list[float], list[float]]:
    """Each block's delay, and each leg's time to a score. A leg's nth result has its nth block."""
    delays, first_scores = [], {}
    blocks_done: Counter[tuple[str, str]] = Counter()
    for read_at, result in results:
        leg = result["call"], result["leg"]
        blocks_done[leg] += 1
        last_packet = math.ceil((blocks_done[leg] * BLOCK + MARGIN) / PACKET_BYTES) - 1
        if last_packet < load.packets_per_leg:
            delays.append(read_at - load.sent_at(leg, last_packet))
        if result["status"] == "ok" and leg not in first_scores:
            first_scores[leg] = read_at - load.sent_at(leg, 0)
    return delays, list(first_scores.values())


def search(trial_of: Callable[[int], Trial], most_legs: int) -> Iterator[Trial]:
    """Trials that close in on the limit: up by the CPU that is left, then by bisection."""
    held, failed, legs = 0, math.inf, min(FIRST_LEGS, most_legs)
    while True:
        yield (trial := trial_of(legs))
        held, failed = (legs, failed) if trial.held else (held, legs)
        if held == most_legs or failed <= max(held * _RESOLUTION, held + 1):
            return
        if failed < math.inf:
            legs = int(held + failed) // 2
        else:
            growth = min(max(85 / max(trial.cpu_percent, 1), 1.15), 3.2)
            legs = min(math.ceil(legs * growth / 10) * 10, most_legs)
