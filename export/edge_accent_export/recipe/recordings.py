"""Joins a speaker's clips into one recording over one random line, and hears it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edge_accent.scoring.listener import Heard, Listener

from ..hearing import hear
from .lines import random_line
from .stages import Stages


@dataclass
class Recording:
    clips: list[int]
    blocks: dict[int, Heard]  # one row each, by the second in which it was heard


def speaker_recordings(
    stages: Stages, listener: Listener, chosen: np.ndarray, most_clips: int, most: int, seed: int
) -> Iterator[Recording]:
    """Up to `most` recordings of each speaker of the `chosen` clips, no clip twice."""
    random, material = np.random.default_rng(seed), stages.material
    by_speaker = defaultdict(list)
    for clip in random.permutation(np.flatnonzero(chosen)).tolist():
        by_speaker[stages.speakers[clip]].append(clip)
    babble = material.babble(np.flatnonzero(chosen), 1 << 22, random)
    for own in by_speaker.values():
        for start in range(0, min(len(own), most * most_clips), most_clips):
            clips = own[start : start + most_clips]
            samples = np.concatenate([material.clip_audio(c) for c in clips]).astype(np.float32)
            samples = random_line(samples, babble[: len(samples)], stages.sounds, random)
            blocks = {
                block.index: heard.row(row)
                for batch, heard in hear(listener, [samples])
                for row, block in enumerate(batch)
                if heard.speech[row].any()
            }
            if blocks:
                yield Recording(clips, blocks)
