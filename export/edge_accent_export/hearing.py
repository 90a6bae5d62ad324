"""Hears recordings for training, with the very code that scores them."""

from collections.abc import Iterable, Iterator

import numpy as np

from edge_accent.audio.encodings import S16LE
from edge_accent.audio.resampling import RATE
from edge_accent.scoring.blocks import Block, BlockCutter
from edge_accent.scoring.engine import BATCH
from edge_accent.scoring.listener import Heard, Listener


def hear(
    listener: Listener, pieces: Iterable[np.ndarray], rate: int = RATE
) -> Iterator[tuple[list[Block], Heard]]:
    """One channel's int16 `pieces` -> its blocks that pass the gate, a batch at a time."""
    moments = listener.new_moments()
    batch: list[Block] = []
    for block in _blocks(pieces, rate):
        batch.append(block)
        if len(batch) == BATCH:
            yield batch, listener.hear(batch, [moments] * len(batch))
            batch = []
    if batch:
        yield batch, listener.hear(batch, [moments] * len(batch))


def _blocks(pieces: Iterable[np.ndarray], rate: int) -> Iterator[Block]:
    cutter = BlockCutter()
    for piece in pieces:
        cutter.feed(piece.astype("<i2").tobytes(), S16LE, rate)
        yield from filter(None, cutter.blocks)
        cutter.blocks.clear()
    cutter.finish()
    yield from filter(None, cutter.blocks)
