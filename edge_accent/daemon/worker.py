"""Scores legs with one model. It takes commands and gives reports, so it can run in any process."""

import time
from collections import deque
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from ..audio.encodings import ENCODINGS
from ..model import Model
from ..results import Origin, OriginChanges, Result
from ..scoring.engine import BATCH, MAX_ENTRIES_PER_STEP
from ..scoring.leg import Leg
from .outputs import describe_fault

if TYPE_CHECKING:
    from .sample_executor import SampleExecutor

MAX_BATCH_WAIT_S = 0.025  # for a batch to fill; more leaves a slow box no room within 100 ms
MAX_SCORING_S = 0.01  # then intake gets its turn


class Open(NamedTuple):
    leg: int
    origin: Origin


class Feed(NamedTuple):
    leg: int
    data: bytearray
    encoding: str
    rate: int


class Pause(NamedTuple):
    leg: int
    seconds: float


class Describe(NamedTuple):
    leg: int
    changes: OriginChanges


class Close(NamedTuple):
    leg: int


class Discard(NamedTuple):
    """Forget a leg without giving its result."""

    leg: int


Command = Open | Feed | Pause | Describe | Close | Discard


@dataclass(slots=True)
class Report:
    """What a worker has done since its last report, and what still waits. Legs go by number."""

    results: list[tuple[int, list[Result]]] = field(default_factory=list)
    wanted_s: list[tuple[int, float]] = field(default_factory=list)  # answers that came by message
    arrivals: list[float] = field(default_factory=list)  # of the blocks that were scored
    faults: list[tuple[str, list[int]]] = field(default_factory=list)  # with the legs given up
    backlog: int = 0  # blocks
    waiting_since: float | None = None  # when the oldest of them arrived
    pending_samples: int = 0  # pieces that wait for the large model
    samples_s: float = 0.0  # how long it will need for them
    has_full_batch: bool = False

    @property
    def has_news(self) -> bool:
        return bool(self.results or self.wanted_s or self.arrivals or self.faults)


class Worker:
    """Times are `time.monotonic`, which every process shares."""

    def __init__(self, model: Model, max_backlog: int) -> None:
        self._executor = _sample_executor() if model.engine().scorer.sampling else None
        self._engine = model.engine(executor=self._executor)
        self._max_backlog = max_backlog
        self._legs: dict[int, Leg] = {}
        self._numbers: dict[Leg, int] = {}
        self._arrivals: deque[float] = deque()  # one for each entry of the engine's queue
        self._report = Report()

    @property
    def backlog(self) -> int:
        return len(self._arrivals)

    def set_update_interval(self, seconds: int) -> None:
        self._engine.update_every = seconds

    def submit(self, command: Command, arrived_at: float) -> float | None:
        """A Feed or a Pause is answered with the audio that the leg's next block still needs."""
        if isinstance(command, Open):
            opened = self._legs[command.leg] = self._engine.open(command.origin, live=True)
            self._numbers[opened] = command.leg
            return None
        if (leg := self._legs.get(command.leg)) is None:
            return None  # it was given up, and the sender has yet to hear
        try:
            self._apply(command, leg)
        except Exception as error:
            self._note_arrivals(arrived_at)
            self._give_up([leg], error)
        self._note_arrivals(arrived_at)
        # This bounds memory. Meanwhile the kernel holds input, or drops it as a visible loss.
        while self.backlog > self._max_backlog:
            self._step()
        return leg.wanted_s if isinstance(command, Feed | Pause) else None

    def work(self, now: float) -> Report:
        """Score for a few milliseconds: full batches, and others that have waited long enough."""
        arrivals, deadline = self._arrivals, time.monotonic() + MAX_SCORING_S
        if self._engine.pending_samples and not arrivals:
            self._step()
        while self._has_full_batch() or (arrivals and now - arrivals[0] >= MAX_BATCH_WAIT_S):
            self._step()
            if time.monotonic() > deadline:
                break
        report, self._report = self._report, Report()
        report.backlog, report.pending_samples = len(arrivals), self._engine.pending_samples
        if self._executor:
            report.samples_s = report.pending_samples * self._executor.piece_s
        report.waiting_since = arrivals[0] if arrivals else None
        report.has_full_batch = self._has_full_batch()
        return report

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(wait=False, cancel_futures=True)

    def _has_full_batch(self) -> bool:
        return self._engine.queued_blocks >= BATCH

    def _apply(self, command: Command, leg: Leg) -> None:
        match command:
            case Feed(_, data, encoding, rate):
                leg.feed(data, ENCODINGS[encoding], rate)
            case Pause(_, seconds):
                leg.pause(seconds)
            case Describe(_, changes):
                leg.describe(**changes)
            case Close():
                leg.close()
            case Discard():
                self._discard(leg)

    def _note_arrivals(self, arrived_at: float) -> None:
        self._arrivals.extend([arrived_at] * (len(self._engine.queue) - len(self._arrivals)))

    def _step(self) -> None:
        queue = self._engine.queue
        front = [leg for leg, _ in islice(queue, MAX_ENTRIES_PER_STEP)]
        try:
            results = self._engine.step()
        except Exception as error:
            # At least one, or a fault before anything was taken would recur for ever.
            taken = front[: max(self.backlog - len(queue), 1)]
            queued = {leg for leg, _ in queue}
            ending = [leg for leg in self._numbers if leg.closed and leg not in queued]
            self._note_scored()
            self._give_up(taken + ending, error)
            return
        self._note_scored()
        for leg, own in results.items():
            self._report.results.append((self._numbers[leg], own))
            if leg.finals is not None:
                del self._legs[self._numbers.pop(leg)]

    def _note_scored(self) -> None:
        while len(self._arrivals) > len(self._engine.queue):
            self._report.arrivals.append(self._arrivals.popleft())

    def _give_up(self, legs: list[Leg], error: Exception) -> None:
        """Their totals may be half updated, so no score is to be trusted."""
        lost = dict.fromkeys(legs)
        self._report.faults.append((describe_fault(error), [self._numbers[leg] for leg in lost]))
        for leg in lost:
            self._discard(leg)

    def _discard(self, leg: Leg) -> None:
        entries = zip(self._engine.queue, self._arrivals, strict=True)
        kept = [arrived_at for entry, arrived_at in entries if entry[0] is not leg]
        self._arrivals.clear()
        self._arrivals.extend(kept)
        self._engine.discard(leg)
        del self._legs[self._numbers.pop(leg)]


def _sample_executor() -> SampleExecutor:
    from .sample_executor import SampleExecutor  # only the large model needs a thread pool

    return SampleExecutor()
