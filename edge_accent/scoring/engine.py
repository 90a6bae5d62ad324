"""The streaming engine: legs take audio, and their ready blocks are scored together in batches."""

from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from ..audio.encodings import S16LE, Encoding
from ..audio.resampling import RATE
from ..errors import AudioError
from ..results import Origin, Result, Status
from .blocks import STEPS_PER_SECOND, Block, BlockCutter
from .scorer import Scorer

if TYPE_CHECKING:
    from .prompt.reading import Reading

BATCH = 8  # blocks; more no longer fit the processor's cache, fewer pay too much per numpy call
_MOST_ENTRIES_PER_STEP = 8 * BATCH


class Leg:
    """One speaker's audio and running totals. Its size does not grow with the call."""

    __slots__ = (
        *("_cutter", "_queue", "closed", "final", "live", "moments", "origin", "reading"),
        *("totals", "verdict"),
    )

    def __init__(self, engine: "Engine", origin: Origin, live: bool) -> None:
        self.origin, self.live = origin, live
        self.totals = np.zeros(engine.scorer.live.width)
        self.moments = engine.scorer.listener.new_moments()
        self.reading: Reading | None = None
        self.verdict: Status | None = None  # set by a feed to withhold the score, with its reason
        self.closed = False
        self.final: Result | None = None
        self._cutter = BlockCutter()
        self._queue = engine.queue

    @property
    def audio_s(self) -> float:
        return self._cutter.audio_s

    def feed(
        self, data: bytes | bytearray | memoryview, encoding: Encoding, rate: int = RATE
    ) -> None:
        """Take one channel's bytes, cut anywhere. This is cheap: `Engine.step` does the work."""
        if self.closed:
            raise AudioError("the stream is closed")
        cutter = self._cutter
        cutter.feed(data, encoding, rate)
        if cutter.blocks:
            self._enqueue()

    def feed_samples(self, samples: np.ndarray, rate: int = RATE) -> None:
        """Take one channel's int16 samples."""
        self.feed(samples.astype("<i2", copy=False).tobytes(), S16LE, rate)

    def close(self) -> None:
        """End the audio. The leg's one final result comes from a later `Engine.step`."""
        if not self.closed:
            self.closed = True
            self._cutter.finish()
            self._enqueue()
            self._queue.append((self, _END))

    def _enqueue(self) -> None:
        blocks = self._cutter.blocks
        self._queue.extend((self, block) for block in blocks if block or self.live)
        blocks.clear()


_END = Block(-1, np.empty(0, np.int16), 0)


class Engine:
    """Scores any number of legs with one model, on one thread."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        # In order of arrival: blocks, None for a live leg's silent second, and each leg's end.
        self.queue: deque[tuple[Leg, Block | None]] = deque()

    def open(self, origin: Origin, live: bool = False, prompt: str | None = None) -> Leg:
        """A live leg gives an `update` for each second of audio. A prompted leg gives none."""
        leg = Leg(self, origin, live and prompt is None)
        if prompt is not None:
            from .prompt.reading import Reading  # calls never need the dictionary

            leg.reading = Reading(prompt)
        return leg

    def step(self) -> list[Result]:
        """Score one batch from the front of the queue, and return the results that are due."""
        legs: list[Leg] = []
        blocks: list[Block] = []
        due: dict[Leg, bool] = {}  # whether the leg has ended
        for _ in range(min(len(self.queue), _MOST_ENTRIES_PER_STEP)):
            leg, block = self.queue.popleft()
            if block is _END or leg.live:
                due[leg] = block is _END
            if block and block is not _END:
                legs.append(leg)
                blocks.append(block)
                if len(blocks) == BATCH:
                    break
        if blocks:
            self._accumulate(legs, blocks)
        return self.results(due)

    def drain(self, leave: int = 0) -> list[Result]:
        """Step until at most `leave` entries wait. Leaving BATCH keeps the batches full."""
        results = []
        while len(self.queue) > leave:
            results += self.step()
        return results

    def results(self, legs: dict[Leg, bool]) -> list[Result]:
        """Each leg's result from its totals so far: final where its value is true."""
        results = {leg: self._unscored_result(leg, ended) for leg, ended in legs.items()}
        scored = {leg: result for leg, result in results.items() if result.status is Status.OK}
        if free := {leg: result for leg, result in scored.items() if leg.reading is None}:
            self.scorer.fill_in(list(free.values()), np.array([leg.totals for leg in free]))
        for leg, result in scored.items():
            if leg.reading and (aligned := leg.reading.align(result)):
                self.scorer.fill_in([result], leg.totals[None], self.scorer.aligned.sums(aligned))
        for leg, ended in legs.items():
            if ended:
                leg.final, leg.reading = results[leg], None
        return list(results.values())

    def _accumulate(self, legs: list[Leg], blocks: list[Block]) -> None:
        heard = self.scorer.listener.hear(blocks, [leg.moments for leg in legs])
        for row, (leg, sums) in enumerate(zip(legs, self.scorer.live.sums(heard), strict=True)):
            leg.totals += sums
            if leg.reading:
                leg.reading.add(blocks[row].index, heard.row(row))

    def _unscored_result(self, leg: Leg, ended: bool) -> Result:
        origin, audio_s, speech_s = leg.origin, leg.audio_s, float(leg.totals[0]) / STEPS_PER_SECOND
        return Result(
            event="final" if ended else "update",
            source=origin.source,
            call=origin.call,
            leg=origin.leg,
            role=origin.role,
            agent=origin.agent,
            status=leg.verdict or self.scorer.status(speech_s),
            speech_s=speech_s,
            audio_s=round(audio_s, 3),
            model=self.scorer.id,
            codec=origin.codec,
            loss=origin.loss,
            detail=origin.detail,
        )
