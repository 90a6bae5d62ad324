"""Brings samples of any rate to the 8 kHz, 16-bit form that is scored."""

import numpy as np

from ..errors import AudioError

RATE = 8000
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000


def check_rate(rate: int) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise AudioError(f"a sample rate of {rate} Hz is outside {LOWEST_RATE} to {HIGHEST_RATE}")


def to_int16(samples: np.ndarray) -> np.ndarray:
    """Floats on the 16-bit scale, rounded and clipped. What is not a number becomes silence."""
    rounded = np.rint(samples).clip(-32768, 32767)
    rounded[np.isnan(rounded)] = 0
    return rounded.astype(np.int16)


class Resampler:
    """One channel. The output does not depend on how the input is cut into pieces."""

    def __init__(self, rate: int) -> None:
        import soxr  # most legs are 8 kHz and never need it

        # In floats, because soxr dithers integer output at random.
        self._stream = soxr.ResampleStream(rate, RATE, 1, "float32")

    def convert(self, samples: np.ndarray, last: bool = False) -> np.ndarray:
        return to_int16(self._stream.resample_chunk(samples.astype(np.float32), last))
