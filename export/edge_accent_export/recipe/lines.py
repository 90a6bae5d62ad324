"""Simulated rooms, handsets and lines, so that none of them can predict a label."""

import io

import numpy as np
import soundfile
from scipy import fft

from edge_accent.audio.encodings import ALAW, S8, S16BE, U8, ULAW, Encoding
from edge_accent.audio.resampling import RATE, to_int16

from .non_speech import NonSpeech, random_gains, unit_level

_MISREADINGS = ((ALAW, ULAW), (ALAW, ULAW), (ULAW, ALAW), (ULAW, U8), (U8, ULAW), (U8, S8))


def recode(samples: np.ndarray, written: Encoding, read: Encoding | None = None) -> np.ndarray:
    """int16 samples after a trip through an 8-bit encoding."""
    return (read or written).decode(written.encode(samples))


def through_gsm(samples: np.ndarray) -> np.ndarray:
    soundfile.write(coded := io.BytesIO(), samples, RATE, "GSM610", format="WAV")
    coded.seek(0)
    return soundfile.read(coded, len(samples), dtype="int16")[0]


def misread(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Speech decoded as the wrong encoding or byte order."""
    if random.random() < 0.3:
        return S16BE.decode(samples.astype("<i2").tobytes())
    return recode(samples, *_MISREADINGS[random.integers(len(_MISREADINGS))])


def random_line(
    speech: np.ndarray, babble: np.ndarray, sounds: NonSpeech, random: np.random.Generator
) -> np.ndarray:
    """Float samples of any level -> int16 samples as some call would deliver them."""
    samples = unit_level(_filtered(speech, random))
    if random.random() < 0.6:
        noise = sounds.background(random, len(samples)) if random.random() < 0.85 else babble
        samples += noise * np.float32(10 ** (-random.uniform(10, 40) / 20))
    if random.random() < 0.15:
        samples = unit_level(np.tanh(samples / random.uniform(1.5, 5)))
    level_db = random.triangular(-52, -24, -12)
    coded = to_int16(samples * np.float32(32768 * 10 ** (level_db / 20)))
    draw = random.random()
    if draw < 0.15:
        return through_gsm(coded)
    if draw < 0.21 and level_db > -32:
        return recode(coded, U8)
    return recode(coded, ULAW if draw < 0.75 else ALAW) if draw < 0.93 else coded


def _filtered(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    size = fft.next_fast_len(len(samples) + 1000, real=True)
    hertz = np.linspace(1, RATE / 2, size // 2 + 1, dtype=np.float32)
    response = random_gains(random, len(hertz), 4).astype(np.float32)
    if random.random() < 0.7:
        low, high = random.uniform(200, 350), random.uniform(3200, 3700)
        steepness = random.uniform(3, 16)
        response /= (1 + (low / hertz.clip(50)) ** steepness) * (1 + (hertz / high) ** 60)
    if random.random() < 0.3:
        decay_s = random.uniform(0.1, 0.7)
        echoes = random.standard_normal(3000, np.float32) * 1000 ** (
            -np.arange(3000) / RATE / decay_s
        )
        echoes *= 10 ** (-random.uniform(0, 15) / 20) / np.linalg.norm(echoes)
        echoes[0] = 1
        response = response * fft.rfft(echoes.astype(np.float32), size)
    return fft.irfft(fft.rfft(samples, size) * response, size)[: len(samples)]
