"""One direction of one call, as the engine holds it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

import numpy as np

from ..audio.encodings import S16LE, Encoding
from ..audio.resampling import RATE
from ..errors import AudioError
from ..results import Origin, OriginChanges, Result
from .blocks import Block, BlockCutter
from .leg_totals import LegTotals
from .line_quality import LineQuality
from .masking import Masking
from .thinning import Thinning

if TYPE_CHECKING:
    from .prompt.reading import Reading


class Leg:
    """A `LegSink`. Feeding it is cheap: `Engine.step` does the work."""

    def __init__(
        self,
        origin: Origin,
        live: bool,
        totals: LegTotals,
        moments: np.ndarray,
        enqueue: Callable[[Leg, list[Block | None]], None],
    ) -> None:
        self.origin, self.live, self.totals, self.moments = origin, live, totals, moments
        self.line = LineQuality()
        self.masking = Masking()
        self.thinning: Thinning | None = None
        self.reading: Reading | None = None
        self.blocks_queued = self.seconds_stepped = 0
        self.closed = False
        self.finals: list[Result] | None = None
        self._cutter, self._enqueue = BlockCutter(), enqueue

    @property
    def audio_s(self) -> float:
        return self._cutter.audio_s

    @property
    def wanted_s(self) -> float:
        return self._cutter.wanted_s

    def feed(
        self, data: bytes | bytearray | memoryview, encoding: Encoding, rate: int = RATE
    ) -> None:
        if self.closed:
            raise AudioError("the stream is closed")
        self._cutter.feed(data, encoding, rate)
        if self._cutter.blocks:
            self._enqueue(self, self._cutter.take_blocks())

    def feed_samples(self, samples: np.ndarray, rate: int = RATE) -> None:
        """Take one channel's int16 samples."""
        self.feed(samples.astype("<i2", copy=False).tobytes(), S16LE, rate)

    def pause(self, seconds: float) -> None:
        if not self.closed:
            self._cutter.pause(seconds)
            self._enqueue(self, self._cutter.take_blocks())

    def describe(self, **changes: Unpack[OriginChanges]) -> None:
        self.origin = replace(self.origin, **changes)

    def close(self) -> None:
        """End the audio. The leg's finals come from a later `Engine.step`."""
        if not self.closed:
            self.closed = True
            self._cutter.finish()
            self._enqueue(self, self._cutter.take_blocks())
