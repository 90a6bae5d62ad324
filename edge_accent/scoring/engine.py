"""The streaming engine: legs take audio, and their ready blocks are scored together in batches."""

from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..results import Origin, Result
from .acoustic_model import FrameOutputs
from .blocks import Block
from .leg import Leg
from .leg_results import leg_results
from .leg_totals import LegTotals
from .sampling import PendingSums, Sampler
from .scorer import Scorer
from .segments import STATISTICS
from .thinning import Thinning

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

BATCH = 8  # blocks; more no longer fit the processor's cache, fewer pay too much per numpy call
MAX_ENTRIES_PER_STEP = 8 * BATCH
_END = Block(-1, np.empty(0, np.int16), 0)


@dataclass
class _ReadySums:
    sums: np.ndarray

    def done(self) -> bool:
        return True

    def result(self) -> np.ndarray:
        return self.sums


class Engine:
    """Scores any number of legs with one model, on one thread.

    A large model's pieces are heard on `executor` if there is one, and otherwise in `step`.
    """

    def __init__(self, scorer: Scorer, executor: Executor | None = None) -> None:
        self.scorer = scorer
        self.update_every = 1  # seconds of a live leg's audio; 0 for no updates
        # In order of arrival: blocks, None for a live leg's unheard second, and each leg's end.
        self.queue: deque[tuple[Leg, Block | None]] = deque()
        self.queued_blocks = 0
        self._executor = executor
        self._pieces: deque[Future[np.ndarray]] = deque()
        self._batch: list[tuple[Leg, Block, int]] = []  # with each block's weight
        self._due: dict[Leg, bool] = {}  # once the batch is scored; true if the leg has ended
        self._ending: list[Leg] = []  # waiting for their pieces

    @property
    def pending_samples(self) -> int:
        """Pieces that the large model has yet to hear, and legs whose finals wait for them."""
        return sum(not piece.done() for piece in self._pieces) + len(self._ending)

    def open(
        self, origin: Origin, live: bool = False, prompt: str | None = None, timeline: bool = False
    ) -> Leg:
        """A live leg gives updates, unless it has a prompt. With `timeline`, finals have theirs."""
        scorer, plan = self.scorer, self.scorer.sampling
        sampler = Sampler(plan["pieces"], plan["piece_steps"], self._submit) if plan else None
        totals = LegTotals(scorer.live.width, prompt is None, sampler, timeline)
        moments = scorer.acoustic_model.new_moments()
        leg = Leg(origin, live and prompt is None, totals, moments, self._enqueue)
        if prompt is not None:
            from .prompt.reading import Reading  # calls never need the dictionary

            leg.reading = Reading(prompt)
        elif scorer.may_thin and not timeline:
            leg.thinning = Thinning()
        return leg

    def step(self) -> dict[Leg, list[Result]]:
        """Score one batch from the front of the queue, and return the results that are due."""
        self._fill_batch()
        return self._finish_batch()

    def drain(self, leave: int = 0) -> list[Result]:
        """Step until at most `leave` entries wait. With any left, batches wait until full."""
        results: list[Result] = []
        while len(self.queue) > leave or (not leave and (self._batch or self._due or self._ending)):
            if self._fill_batch() or not leave:
                if not (self._batch or self._due or self.queue) and self._pieces:
                    self._pieces[-1].exception()  # waits
                for own in self._finish_batch().values():
                    results += own
        return results

    def results(self, legs: dict[Leg, bool]) -> dict[Leg, list[Result]]:
        """Each leg's results from what it has heard so far: finals where its value is true."""
        results = leg_results(self.scorer, legs)
        for leg, ended in legs.items():
            if ended:
                leg.finals, leg.reading = results[leg], None
        return results

    def discard(self, leg: Leg) -> None:
        """Forget a leg, which then gives no further result."""
        leg.closed = True
        kept = [entry for entry in self.queue if entry[0] is not leg]
        self.queue.clear()
        self.queue.extend(kept)
        self.queued_blocks = sum(block is not None and block is not _END for _, block in kept)
        self._ending = [other for other in self._ending if other is not leg]

    def _enqueue(self, leg: Leg, blocks: list[Block | None]) -> None:
        thinning = leg.thinning
        for block in blocks:
            if block:
                block.ordinal, leg.blocks_queued = leg.blocks_queued, leg.blocks_queued + 1
                decided = thinning and block.ordinal < thinning.decided
                if not (thinning and decided and not thinning.weight(block.ordinal)):
                    self.queue.append((leg, block))
                    self.queued_blocks += 1
                    continue
            if leg.live:
                self.queue.append((leg, None))
        if leg.closed:
            self.queue.append((leg, _END))

    def _fill_batch(self) -> bool:
        """Move entries from the queue to the batch. True if it can take no more."""
        for _ in range(min(len(self.queue), MAX_ENTRIES_PER_STEP)):
            leg, block = self.queue[0]
            if block and block is not _END:
                weight = self._weight(leg, block)
                if weight is None:
                    return True
                self.queued_blocks -= 1
                if weight:
                    self._batch.append((leg, block, weight))
            self.queue.popleft()
            if block is _END:
                self._due[leg] = True
            elif leg.live and self.update_every and not leg.closed:
                leg.seconds_stepped += 1
                if leg.seconds_stepped % self.update_every == 0:
                    self._due[leg] = False
            if len(self._batch) == BATCH:
                return True
        return len(self._due) >= MAX_ENTRIES_PER_STEP

    def _weight(self, leg: Leg, block: Block) -> int | None:
        """None while it depends on blocks of the batch."""
        if leg.thinning is None:
            return 1
        if block.ordinal >= leg.thinning.decided:
            if any(other is leg for other, _, _ in self._batch):
                return None
            leg.thinning.decide(leg.totals.voices())
        return leg.thinning.weight(block.ordinal)

    def _finish_batch(self) -> dict[Leg, list[Result]]:
        batch, due, self._batch, self._due = self._batch, self._due, [], {}
        if batch:
            self._accumulate(batch)
        if self.scorer.sampling:
            due = self._without_waiting_legs(due)
        return self.results(due)

    def _accumulate(self, batch: list[tuple[Leg, Block, int]]) -> None:
        legs, blocks, weights = zip(*batch, strict=True)
        moments, maskings = [leg.moments for leg in legs], [leg.masking for leg in legs]
        analysis = self.scorer.analyser.analyse(blocks, moments, maskings)
        has_speech = np.count_nonzero(analysis.outputs.speech, axis=1) > 0
        for row, leg in enumerate(legs):
            leg.line.add(analysis.faults[row], analysis.gap_log_odds[row], has_speech[row])
            if leg.reading:
                leg.reading.add(blocks[row].index, analysis.outputs.row(row))
        for segment, row in enumerate(analysis.blocks):
            leg, block = legs[row], blocks[row]
            leg.totals.add(block.index, weights[row], analysis, segment)
            if leg.thinning:
                leg.thinning.note(block.ordinal, analysis.rows[segment, :STATISTICS])

    def _without_waiting_legs(self, due: dict[Leg, bool]) -> dict[Leg, bool]:
        """Holds back each final until the large model has heard the leg's pieces."""
        for leg in [leg for leg, ended in due.items() if ended]:
            del due[leg]
            if leg.origin.refusal is None:
                leg.totals.sample(ended=True)
            self._ending.append(leg)
        while self._pieces and self._pieces[0].done():
            self._pieces.popleft()
        finished = {
            leg: True for leg in self._ending if leg.totals.sampler and leg.totals.sampler.done
        }
        self._ending = [leg for leg in self._ending if leg not in finished]
        return due | finished

    def _submit(self, piece: FrameOutputs) -> PendingSums:
        if self._executor is None:
            return _ReadySums(self.scorer.sample_sums(piece))
        self._pieces.append(self._executor.submit(self.scorer.sample_sums, piece))
        return self._pieces[-1]
