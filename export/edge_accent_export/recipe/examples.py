"""Draws the network's training examples: three blocks of a clip, heard over a random line."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

from edge_accent.scoring import features
from edge_accent.scoring.blocks import BLOCK, BLOCK_STEPS, MARGIN, STEP, WINDOW
from edge_accent.scoring.phones import LABEL_COUNT, NON_SPEECH, SILENCE

from .lines import misread, random_line
from .non_speech import NonSpeech, unit_level

BLOCKS = 3
_LENGTH = 180  # steps drawn, which leaves room for context and for lost packets
_FIRST = 11  # the first block's first step
# Lengths that are stretched to _LENGTH, changing pace and vocal tract together; all suit the FFT.
_SOURCE_LENGTHS = (160, 162, 168, 175, 180, 180, 189, 192, 196, 200)
_OVERHANG = 30  # steps of silence that may precede or follow a clip


@dataclass
class Material:
    """Everything that is known per step, with the clips end to end."""

    audio: np.ndarray  # (steps, STEP) int16
    posteriors: np.ndarray  # (steps, phones and silence)
    frames: np.ndarray  # (steps, dimensions), the teacher's
    starts: np.ndarray  # (clips + 1,)

    def clip_audio(self, clip: int) -> np.ndarray:
        return self.audio[self.starts[clip] : self.starts[clip + 1]].ravel()

    def babble(self, clips: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        voices = (self.clip_audio(clip) for clip in random.choice(clips, 4))
        return unit_level(np.sum([unit_level(np.resize(voice, count)) for voice in voices], axis=0))


@dataclass
class Batch:
    inputs: np.ndarray  # (examples * BLOCKS, steps with context, NETWORK_INPUTS)
    labels: np.ndarray  # (examples, steps, LABEL_COUNT)
    frames: np.ndarray  # (examples, steps, dimensions)
    clips: np.ndarray  # (examples,)
    power: np.ndarray  # the spectra that `inputs` came from


class Examples:
    def __init__(self, material: Material, sounds: NonSpeech, weights: np.ndarray) -> None:
        self._material, self._sounds = material, sounds
        self._chances = weights / weights.sum()
        self._babble = material.babble(np.flatnonzero(weights), 1 << 21, np.random.default_rng(0))

    def batch(self, size: int, random: np.random.Generator) -> Batch:
        clips = random.choice(len(self._chances), size, p=self._chances)
        windows, labels, frames = zip(*(self._example(clip, random) for clip in clips), strict=True)
        power = features.power_spectra(np.concatenate(windows))
        return Batch(
            features.network_input(power), np.stack(labels), np.stack(frames), clips, power
        )

    def _example(self, clip: int, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        samples, rows, inside = self._excerpt(clip, random)
        labels = np.zeros((_LENGTH, LABEL_COUNT), np.float32)
        labels[:, :NON_SPEECH] = self._material.posteriors[rows] * inside[:, None]
        labels[~inside, SILENCE] = 1

        draw, replaced = random.random(), slice(0)
        if draw < 0.1:
            cut = int(random.integers(_LENGTH))
            replaced = (
                slice(_LENGTH) if draw < 0.06 else slice(cut) if draw < 0.08 else slice(cut, None)
            )
            maker = self._sounds.background if draw < 0.01 else self._sounds.foreground
            sound = maker(random, samples.size).reshape(samples.shape)
            samples[replaced] = sound[replaced] * 10 ** (random.normal(0, 5) / 20)
        start = random.integers(len(self._babble) - samples.size)
        babble = self._babble[start : start + samples.size]
        heard = random_line(samples.ravel(), babble, self._sounds, random)
        if draw > 0.975:
            heard, replaced = misread(heard, random), slice(_LENGTH)
        labels[replaced] = np.arange(LABEL_COUNT) == NON_SPEECH
        steps = heard.reshape(_LENGTH, STEP).copy()
        if draw > 0.1 and random.random() < 0.4:
            steps[~inside], labels[~inside] = (
                0,
                np.arange(LABEL_COUNT) == SILENCE,
            )  # as at a leg's ends

        lost = random.integers(_LENGTH, size=random.integers(9) * (random.random() < 0.2))
        kept = np.delete(np.arange(_LENGTH), lost)
        heard, scored = steps[kept].ravel(), kept[_FIRST : _FIRST + BLOCKS * BLOCK_STEPS]
        starts = _FIRST * STEP - MARGIN + BLOCK * np.arange(BLOCKS)
        windows = np.stack([heard[start : start + WINDOW] for start in starts])
        return windows, labels[scored], self._material.frames[rows[scored]]

    def _excerpt(self, clip: int, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Samples (_LENGTH, STEP), each step's row of the material, and which are in the clip."""
        first, end = self._material.starts[clip : clip + 2]
        length = random.choice(_SOURCE_LENGTHS)
        earliest, latest = sorted((first - _OVERHANG, end + _OVERHANG - length))
        rows = random.integers(earliest, latest + 1) + np.arange(length)
        inside = (rows >= first) & (rows < end)
        rows = rows.clip(first, end - 1)
        samples = unit_level(
            self._material.audio[rows].astype(np.float32) * inside[:, None]
        ).ravel()
        if length != _LENGTH:
            samples = signal.resample(samples, _LENGTH * STEP)
        nearest = ((np.arange(_LENGTH) + 0.5) * length / _LENGTH).astype(int)
        return samples.reshape(_LENGTH, STEP), rows[nearest], inside[nearest]
