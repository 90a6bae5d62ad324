"""One trial of the daemon under a rising load, and the search for the most legs that it holds."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from ..audio.resampling import RATE
from ..scoring.blocks import BLOCK, MARGIN
from .load import PACKET_BYTES, PACKETS_PER_SECOND, TICKS_PER_SECOND, Load
from .process import Line, Served, Target, serving

DELAY_LIMIT_MS = 100
CALL_S = 180
TRIAL_S = 200

_HOLD_SHARE = 0.1  # of a trial, at its full load
_MIN_HOLD_S = 2
_STAGES_PER_HOLD = 4
_REFUSED_AFTER_S = 4  # without a result
_SENDER_LATE_S = 0.2
_NEAR_ENOUGH = 0.6  # of the offered legs; failing earlier, a trial had only young calls
_MAX_TRIALS_PER_RUN = 3
_FULL_PERCENT, _REFUSING_PERCENT = 90, 95  # of each core
_SCORE_DUE_S = 18  # of speech; the large model is given its first piece by 14


@dataclass
class Trial:
    """The figures are those of the last stretch that held or, if none did, of the last."""

    legs: int  # offered
    held_legs: int
    cpu_percent: float  # of one core
    idle_mib: float
    peak_mib: float
    delay_p50_ms: float
    delay_p99_ms: float
    delay_worst_ms: float
    dropped_packets: int = 0  # in the whole trial, as are those below
    refused_calls: int = 0
    first_score_s: float | None = None  # the median call's, from its first packet
    speech_share: float = 0.0
    sender_late: bool = False  # then the load was burstier than calls are
    daemon_cores: int = 1

    @property
    def held(self) -> bool:
        return self.held_legs == self.legs and not (self.dropped_packets or self.refused_calls)

    @property
    def found_limit(self) -> bool:
        if self.held:
            return self.cpu_percent >= _FULL_PERCENT * self.daemon_cores
        return self.held_legs >= _NEAR_ENOUGH * self.legs

    @property
    def cpu_percent_per_leg(self) -> float:
        return self.cpu_percent / (self.held_legs or self.legs)

    @property
    def kib_per_leg(self) -> float:
        return (self.peak_mib - self.idle_mib) * 1024 / (self.held_legs or self.legs)


@dataclass
class _Stage:
    """A few seconds of a trial."""

    legs: int  # at its start
    began_at: float
    cpu_s: float
    delays: list[float] = field(default_factory=list)


class Observer:
    """Reads each call's results, and compares them with what was sent."""

    def __init__(self, load: Load) -> None:
        self.first_scores: dict[str, float] = {}
        self.finals: dict[str, list[Line]] = {}
        self.saw_loss = False
        self._load = load
        self._answered: set[str] = set()

    def delays(self, lines: Sequence[Line], read_at: float) -> list[float]:
        """Of the updates, from the packet that completed each one's block."""
        delays = []
        for line in lines:
            if (call := self._load.calls.get(line.leg)) is None:
                continue  # another program has sent to the port
            self._answered.add(line.leg)
            self.saw_loss |= bool(line.loss)
            blocks = (round(line.audio_s * RATE) - MARGIN) // BLOCK
            if line.event == "final":
                self.finals.setdefault(line.leg, []).append(line)
            elif blocks > 0:
                packet = math.ceil((blocks * BLOCK + MARGIN) / PACKET_BYTES) - 1
                delays.append(read_at - self._load.sent_at(call, packet))
                if line.status == "too_little_speech":
                    # The large model's queue delays no update, only the score that it should hold.
                    delays[-1] += max(line.speech_s - _SCORE_DUE_S, 0)
            if line.status == "ok" and line.leg not in self.first_scores:
                self.first_scores[line.leg] = read_at - self._load.sent_at(call, 0)
        return delays

    def unanswered(self, older_than_s: float) -> int:
        before = len(self._load.tick_times) - older_than_s * TICKS_PER_SECOND
        calls = self._load.calls
        return sum(calls[leg].first_tick < before for leg in calls.keys() - self._answered)


def call_seconds(trial_s: float) -> float:
    """Calls last three minutes, unless the trial is too short for that."""
    return min(CALL_S, (1 - _HOLD_SHARE) * trial_s)


def run_trial(target: Target, speech: bytes, legs: int, seconds: int) -> Trial:
    """Calls arrive at the rate that keeps `legs` going. It ends early if the daemon gives way."""
    call_s, hold_s = call_seconds(seconds), max(_HOLD_SHARE * seconds, _MIN_HOLD_S)
    with serving(target) as daemon:
        load = Load(speech, daemon.ports["rtp"], legs, call_s, min(call_s, seconds - hold_s))
        observer = Observer(load)
        with closing(load):
            trial = _ramp(daemon, load, observer, legs, seconds, hold_s)
        observer.delays(daemon.stop(), time.monotonic())
    received_s = sum(lines[0].audio_s for lines in observer.finals.values())
    sent = sum(load.calls[leg].packets for leg in observer.finals)
    speech_s = sum(line.speech_s for lines in observer.finals.values() for line in lines)
    first_scores = observer.first_scores.values()
    return replace(
        trial,
        dropped_packets=sent - round(received_s * PACKETS_PER_SECOND),
        refused_calls=observer.unanswered(older_than_s=1),
        first_score_s=statistics.median(first_scores) if first_scores else None,
        speech_share=speech_s / (received_s or 1),
        sender_late=load.lateness_s > _SENDER_LATE_S,
        daemon_cores=target.cores,
    )


def _ramp(
    daemon: Served, load: Load, observer: Observer, legs: int, seconds: int, hold_s: float
) -> Trial:
    cpu_s, idle_mib = daemon.usage()
    stage_ticks = round(hold_s / _STAGES_PER_HOLD * TICKS_PER_SECOND)
    stages = deque([_Stage(0, time.monotonic(), cpu_s)], _STAGES_PER_HOLD)
    best, peak_mib = None, idle_mib
    for ticks in load.ticks():
        stages[-1].delays += observer.delays(daemon.read(), now := time.monotonic())
        is_last = ticks >= seconds * TICKS_PER_SECOND
        if ticks % stage_ticks and not is_last:
            continue
        cpu_s, mib = daemon.usage()
        peak_mib = max(peak_mib, mib)
        cpu_percent = 100 * (cpu_s - stages[0].cpu_s) / (now - stages[0].began_at)
        p50, p99, worst = _quantiles_ms([delay for stage in stages for delay in stage.delays])
        latest = Trial(legs, stages[-1].legs, cpu_percent, idle_mib, peak_mib, p50, p99, worst)
        broken = observer.saw_loss or observer.unanswered(_REFUSED_AFTER_S)
        slow = [bool(s.delays) and _quantiles_ms(s.delays)[1] > DELAY_LIMIT_MS for s in stages]
        if p99 <= DELAY_LIMIT_MS and not (broken or slow[-1]):
            best = latest
        # One slow stretch may be another program's doing.
        if broken or sum(slow) == _STAGES_PER_HOLD or is_last:
            break
        stages.append(_Stage(load.legs, now, cpu_s))
    return best or replace(latest, held_legs=0)


def _quantiles_ms(delays: Sequence[float]) -> list[float]:
    """The median, the 99th percentile and the worst. Without results, the wait for one."""
    return (1000 * np.quantile(delays or [_REFUSED_AFTER_S], (0.5, 0.99, 1))).tolist()


def search(
    trial_of: Callable[[int], Trial], legs: int, max_legs: int, runs: int
) -> Iterator[Trial]:
    """Trials that offer a little more than the box holds, until `runs` have found its limit."""
    found = most_held = 0
    for _ in range(_MAX_TRIALS_PER_RUN * runs):
        legs = min(legs, max_legs)
        yield (trial := trial_of(legs))
        found += 1 if trial.found_limit or (trial.held and legs == max_legs) else 0
        if found == runs:
            return
        most_held = max(most_held, trial.held_legs)
        if trial.held:
            growth = _REFUSING_PERCENT * trial.daemon_cores / max(trial.cpu_percent, 1)
            legs = math.ceil(legs * min(max(growth, 1.05), 4))
        else:
            # Young calls cost more, so the limit lies between what held and what was offered.
            legs = math.ceil(1.03 * math.sqrt(legs * max(most_held, legs / 16)))
