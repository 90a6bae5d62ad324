"""Simulated rooms, microphones and lines, so that none of them can predict a label."""

import io

import av
import numpy as np
import soundfile
from scipy import fft, ndimage, signal

from edge_accent.audio.encodings import ALAW, S8, S16BE, U8, ULAW, Encoding
from edge_accent.audio.resampling import RATE, to_int16
from edge_accent.scoring.blocks import STEP

from .non_speech import NonSpeech, excerpt, random_gains, unit_level

FAULTS = ("muffled", "hiss", "gsm", "mp3", "opus", "suppressed")

# The share of channels that have each fault.
_TELEPHONE_BAND = 0.7
_MUFFLED = 0.18
_REVERBERANT = 0.3
_NOISY = 0.55
_BABBLE = 0.06
_SECOND_VOICE = 0.12
_OVERDRIVEN = 0.15
_SUPPRESSED = 0.12
_CODECS = {"ulaw": 0.5, "alaw": 0.14, "gsm": 0.12, "mp3": 0.08, "opus": 0.04, "u8": 0.05}

_BAND_PASS = signal.butter(4, (300, 3400), "bandpass", output="sos", fs=RATE)
_USUAL_LEVEL_DB = -24
_BABBLE_VOICES = 4
_ECHO_SAMPLES = 3000
_MIN_U8_LEVEL_DB = -32  # quieter speech would be lost in eight linear bits
_ENCODERS = {"mp3": "libmp3lame", "opus": "libopus"}
_DECODERS = {"mp3": "mp3float", "opus": "opus"}
_BIT_RATES = {"mp3": (8000, 8000, 16_000), "opus": (6000, 8000, 12_000)}
_MISREADINGS = ((ALAW, ULAW), (ALAW, ULAW), (ULAW, ALAW), (ULAW, U8), (U8, ULAW), (U8, S8))


class RandomChannel:
    """`voices` is a long stretch of speech at unit level, from which other talkers are drawn."""

    def __init__(self, sounds: NonSpeech, voices: np.ndarray) -> None:
        self._sounds, self._voices = sounds, voices

    def __call__(self, speech: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Float samples of any level -> as many int16 samples, as some call would deliver them."""
        count = len(speech)
        samples = unit_level(speech)
        if random.random() < _SECOND_VOICE:
            samples += excerpt(self._voices, random, count) * _gain(-random.uniform(16, 30))
        samples = unit_level(_filtered(samples, random))
        if random.random() < _NOISY:
            samples += self._sounds.background(random, count) * _gain(-random.uniform(10, 40))
        if random.random() < _BABBLE:
            talkers = [excerpt(self._voices, random, count) for _ in range(_BABBLE_VOICES)]
            samples += unit_level(np.sum(talkers, axis=0)) * _gain(-random.uniform(12, 35))
        if random.random() < _OVERDRIVEN:
            samples = unit_level(np.tanh(samples / random.uniform(1.5, 5)))
        if random.random() < _SUPPRESSED:
            samples = suppress_silence(samples, random)
        level_db = random.triangular(-52, _USUAL_LEVEL_DB, -12)
        return _coded(to_int16(samples * 32768 * _gain(level_db)), level_db, random)


def with_fault(samples: np.ndarray, fault: str, random: np.random.Generator) -> np.ndarray:
    """int16 samples with one of FAULTS, at a random but clearly audible strength."""
    if fault == "muffled":
        order, cutoff = random.integers(1, 5), random.uniform(700, 2000)
        low_pass = signal.butter(order, cutoff, output="sos", fs=RATE)
        return recode(to_int16(signal.sosfilt(low_pass, samples)), ULAW)
    if fault == "hiss":
        level = samples.std() * _gain(-random.uniform(12, 22))
        return recode(to_int16(samples + random.normal(0, level, len(samples))), ULAW)
    if fault == "gsm":
        return through_gsm(samples)
    if fault == "suppressed":
        return suppress_silence(samples, random)
    return through_codec(samples, fault, min(_BIT_RATES[fault]))


def sent_packets(samples: np.ndarray, quiet_db: float, hangover: int) -> np.ndarray:
    """Which 20 ms packets a sender sends: the loud ones, and `hangover` more after each."""
    packets = np.pad(samples, (0, -len(samples) % STEP)).reshape(-1, STEP)
    power = np.square(packets, dtype=np.float32).mean(axis=1)
    active = power > np.quantile(power, 0.95) * _gain(-quiet_db) ** 2
    return ndimage.maximum_filter1d(active, hangover + 1, origin=hangover // 2)


def suppress_silence(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """With zeros for the packets that a sender leaves out."""
    sent = sent_packets(samples, random.uniform(20, 35), int(random.integers(1, 7)))
    return samples * sent.repeat(STEP)[: len(samples)]


def clean_channel(speech: np.ndarray) -> np.ndarray:
    """Float samples of any level -> int16 samples, as a good telephone line delivers them."""
    samples = unit_level(signal.sosfilt(_BAND_PASS, speech))
    return recode(to_int16(samples * 32768 * _gain(_USUAL_LEVEL_DB)), ULAW)


def recode(samples: np.ndarray, written: Encoding, read: Encoding | None = None) -> np.ndarray:
    """int16 samples after a trip through an 8-bit encoding."""
    return (read or written).decode(written.encode(samples))


def through_gsm(samples: np.ndarray) -> np.ndarray:
    coded = io.BytesIO()
    soundfile.write(coded, samples, RATE, "GSM610", format="WAV")
    coded.seek(0)
    return soundfile.read(coded, len(samples), dtype="int16")[0]


def through_codec(samples: np.ndarray, codec: str, bit_rate: int) -> np.ndarray:
    """int16 samples after a trip through `mp3` or `opus`, without the codec's delay."""
    encoder = av.Codec(_ENCODERS[codec], "w").create("audio")
    encoder.sample_rate, encoder.layout, encoder.bit_rate = RATE, "mono", bit_rate
    encoder.format = "s16p" if codec == "mp3" else "s16"
    encoder.options = {"compression_level": "7" if codec == "mp3" else "0"}  # the fast settings
    frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
    frame.sample_rate, frame.pts = RATE, 0
    packets = encoder.encode(frame) + encoder.encode(None)

    decoder = av.Codec(_DECODERS[codec], "r").create("audio")
    decoder.layout = "mono"
    # Bare packets, because the decoder would act on some of their notes about the delay.
    frames = [frame for packet in packets for frame in decoder.decode(av.Packet(bytes(packet)))]
    decoded = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    decoded = decoded[:: frames[0].sample_rate // RATE]  # Opus decodes at 48 kHz
    delay = -(packets[0].pts or 0)
    return to_int16(decoded[delay : delay + len(samples)] * 32768)


def misread(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Speech decoded as the wrong encoding or byte order."""
    if random.random() < 0.3:
        return S16BE.decode(samples.astype("<i2").tobytes())
    return recode(samples, *_MISREADINGS[random.integers(len(_MISREADINGS))])


def _gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def _coded(samples: np.ndarray, level_db: float, random: np.random.Generator) -> np.ndarray:
    codec = random.choice([*_CODECS, "none"], p=[*_CODECS.values(), 1 - sum(_CODECS.values())])
    if codec in _BIT_RATES:
        return through_codec(samples, str(codec), int(random.choice(_BIT_RATES[codec])))
    if codec == "gsm":
        return through_gsm(samples)
    if codec == "u8" and level_db > _MIN_U8_LEVEL_DB:
        return recode(samples, U8)
    return samples if codec == "none" else recode(samples, ALAW if codec == "alaw" else ULAW)


def _filtered(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    size = fft.next_fast_len(len(samples) + 1000, real=True)
    hertz = np.linspace(1, RATE / 2, size // 2 + 1, dtype=np.float32)
    response = random_gains(random, len(hertz), 4).astype(np.float32)
    if random.random() < _TELEPHONE_BAND:
        low, high = random.uniform(200, 350), random.uniform(3200, 3700)
        steepness = random.uniform(3, 16)
        response /= (1 + (low / hertz.clip(50)) ** steepness) * (1 + (hertz / high) ** 60)
    if random.random() < _MUFFLED:
        order = random.uniform(1, 5)
        cutoff = random.uniform(300 + 150 * order, 2400)
        response /= np.sqrt(1 + (hertz / cutoff) ** (2 * order))
    if random.random() < _REVERBERANT:
        decay = 1000 ** (-np.arange(_ECHO_SAMPLES) / RATE / random.uniform(0.1, 0.7))
        echoes = (random.standard_normal(_ECHO_SAMPLES) * decay).astype(np.float32)
        echoes *= _gain(-random.uniform(0, 15)) / np.linalg.norm(echoes)
        echoes[0] = 1
        response = response * fft.rfft(echoes, size)
    return fft.irfft(fft.rfft(samples, size) * response, size)[: len(samples)]
