"""What the encoder makes of the training speakers, in pieces like those that the runtime cuts."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, cycle, islice

import numpy as np
from tqdm import tqdm

from edge_accent.scoring.acoustic_model import AcousticModel, FrameOutputs
from edge_accent.scoring.blocks import STEP, STEPS_PER_SECOND
from edge_accent.scoring.measures.encoder import EncoderNetwork
from edge_accent.scoring.sampling import near_speech

from ..accent_labels import NATIVE, SOUTH_ASIAN
from ..recordings import Blocks, over_channels, speaker_recordings
from ..stages import Stages

PIECES, PIECE_STEPS = 3, 230
_MAX_CLIPS, _MAX_PIECES = 2, 2  # of a recording
_MAX_NATIVE_RECORDINGS, _MAX_RECORDINGS = 1, 3  # of a speaker
_MAX_NATIVES, _MAX_OTHER_LANGUAGE_RECORDINGS = 900, 450
_CLEAN, _RANDOM = 0, 1
_STEPS_PER_KEPT = 6  # for the GMMs


@dataclass
class Evidence:
    """A row for each recording and channel, and for some of their steps of speech."""

    clips: np.ndarray  # (rows, _MAX_CLIPS); a recording of one clip has it twice
    channels: np.ndarray  # (rows,) 0 for the clean line
    steps: np.ndarray  # (rows,) of speech
    means: np.ndarray  # (rows, layers, width)
    frames: np.ndarray  # (steps, width), of the last layer
    phones: np.ndarray  # (steps,)
    frame_rows: np.ndarray  # (steps,)


def pieces(blocks: Blocks) -> Iterator[FrameOutputs]:
    """A recording without its pauses. A last piece of under a second is left out."""
    if not blocks:
        return
    outputs = FrameOutputs.joined(list(blocks.values()))
    kept = np.flatnonzero(near_speech(outputs.speech[0]))
    for start in range(0, len(kept) - STEPS_PER_SECOND + 1, PIECE_STEPS):
        steps = kept[start : start + PIECE_STEPS]
        samples, absent = outputs.samples.reshape(-1, STEP)[steps], np.empty((1, len(steps), 0))
        yield FrameOutputs(samples.reshape(1, -1), absent, absent, absent, outputs.phones[:, steps])


def gather_evidence(stages: Stages, model: AcousticModel, network: EncoderNetwork) -> Evidence:
    rows: list[tuple] = []
    for clips, wanted in tqdm(list(_recordings(stages)), "encoder", mininterval=30):
        for channel, blocks in enumerate(over_channels(stages, model, clips, max(wanted))):
            if channel in wanted and (own := list(pieces(blocks))[:_MAX_PIECES]):
                frames = np.concatenate([network(piece.samples)[piece.speech[0]] for piece in own])
                phones = np.concatenate([piece.phones[piece.speech] for piece in own])
                kept = np.arange(0, len(phones), _STEPS_PER_KEPT)
                whole = [np.resize(clips, _MAX_CLIPS)], [channel], [len(phones)], [frames.mean(0)]
                by_step = frames[kept, -1].astype(np.float16), phones[kept]
                rows.append((*whole, *by_step, np.full(len(kept), len(rows))))
    return Evidence(*map(np.concatenate, zip(*rows, strict=True)))


def _recordings(stages: Stages) -> Iterator[tuple[list[int], tuple[int, ...]]]:
    """Each one's clips and channels. Non-native English is scarce, so it gets most of the time."""
    # Single words are too little for the teacher.
    usable = ~stages.held_out & [not clip.continued_in for clip in stages.clips]
    group, english = stages.labels.groups.argmax(axis=1), stages.english

    def of(chosen: np.ndarray, max_recordings: int) -> Iterator[list[int]]:
        return speaker_recordings(stages.speakers, usable & chosen, _MAX_CLIPS, max_recordings)

    non_natives = of(english & (group != NATIVE), _MAX_RECORDINGS)
    natives = islice(of(english & (group == NATIVE), _MAX_NATIVE_RECORDINGS), _MAX_NATIVES)
    channels = [(_CLEAN,), (_RANDOM,), (_CLEAN, _RANDOM)]
    yield from zip(chain(non_natives, natives), cycle(channels))
    south_asian = of(~english & (group == SOUTH_ASIAN), _MAX_NATIVE_RECORDINGS)
    others = islice(of(~english & (group != SOUTH_ASIAN), 1), _MAX_OTHER_LANGUAGE_RECORDINGS)
    yield from zip(chain(south_asian, others), cycle([(_CLEAN,), (_RANDOM,)]))
