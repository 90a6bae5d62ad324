"""Refuses a leg whose rate or loss would decide its score."""

import math

import numpy as np

from .voice_model import LINE_FAULTS

MAX_LOSS = 0.2  # of the packets; docs/results.md has what less does to a score
SOUND = -1  # in place of an index into LINE_FAULTS
GAPS = LINE_FAULTS.index("gaps")

_MIN_LOG_ODDS = 1.5
_MIN_FAULTY_BLOCKS = 2
# Scattered gaps seldom condemn one block, but they raise the mean log odds of a leg's speech:
# it is about -12 on a sound line, -10 with a tenth lost, and -4 with half.
_MAX_MEAN_GAP_LOG_ODDS, _GAP_LOG_ODDS_DEVIATION = -6.8, 2.5
_CURE = "for a file without a header give --rate or --channels, and for a feed correct its settings"
_HINTS = {
    "slow": f"the speech is too slow: the rate or the channel count is higher than stated; {_CURE}",
    "fast": f"the speech is too fast: the rate or the channel count is lower than stated; {_CURE}",
    "gaps": "much of the speech is missing, as when packets are lost before the recorder",
}


def block_faults(log_odds: np.ndarray) -> np.ndarray:
    """(blocks, len(LINE_FAULTS)) -> each block's fault, or SOUND."""
    return np.where(log_odds.max(axis=1) > _MIN_LOG_ODDS, log_odds.argmax(axis=1), SOUND)


class LineQuality:
    __slots__ = ("_faulty_blocks", "_gap_log_odds", "_speech_blocks")

    def __init__(self) -> None:
        self._faulty_blocks = [0] * len(LINE_FAULTS)
        self._speech_blocks = 0
        self._gap_log_odds = 0.0  # summed over the speech blocks

    def add(self, fault: int, gap_log_odds: float, has_speech: bool) -> None:
        # Gaps are told from speech around them, whereas the wrong rate may leave none to hear.
        if fault != SOUND and (has_speech or fault != GAPS):
            self._faulty_blocks[fault] += 1
        elif has_speech:
            self._speech_blocks += 1
            self._gap_log_odds += gap_log_odds

    def problem(self, loss: float | None) -> str | None:
        """Why the leg cannot be scored. A few faulty blocks are no reason: they are left out."""
        faulty = sum(self._faulty_blocks)
        if loss is not None and loss > MAX_LOSS and (faulty or self._speech_blocks):
            return f"{loss:.0%} of the packets were lost; check the network or the mirror port"
        if faulty >= max(self._speech_blocks, _MIN_FAULTY_BLOCKS):
            return _HINTS[LINE_FAULTS[self._faulty_blocks.index(max(self._faulty_blocks))]]
        return _HINTS["gaps"] if self._has_scattered_gaps() else None

    def _has_scattered_gaps(self) -> bool:
        blocks = self._speech_blocks
        limit = _MAX_MEAN_GAP_LOG_ODDS * blocks + _GAP_LOG_ODDS_DEVIATION * math.sqrt(blocks)
        return blocks > _MIN_FAULTY_BLOCKS and self._gap_log_odds > limit
