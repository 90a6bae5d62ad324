"""The recipe's cache: each clip's telephone-rate audio, phone alignment and teacher outputs."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
import torch
from joblib import Parallel, delayed
from sklearn.decomposition import PCA
from tqdm import tqdm

from edge_accent.audio.resampling import RATE as TELEPHONE_RATE

from .aligner import UNALIGNED, Aligner
from .corpora import Clip
from .hardware import BFLOAT16
from .int8_teacher import Int8Teacher
from .teacher import RATE, STEP, Teacher

CLIPS_PER_SHARD = 250
FRAME_DIMENSIONS = 160  # per teacher layer; whole frames would take 15 GB
MAX_CLIP_S = 10
MAX_ALIGNED_CLIP_S = 7
PROJECTION_CLIPS = 80
CLIPS_PER_BATCH = 5
MARGIN_STEPS = 8


def build(clips: Sequence[Clip], folder: Path, teacher: str, jobs: int, align: bool) -> None:
    """Write the shards that `folder` lacks. Without `align`, no step has a phone."""
    if not (folder / "projection.npz").exists():
        save(folder / "projection.npz", _fit_projection(clips[:PROJECTION_CLIPS], teacher))
    starts = [s for s in range(0, len(clips), CLIPS_PER_SHARD) if not _path(folder, s).exists()]
    work = (
        delayed(_write)(clips[s : s + CLIPS_PER_SHARD], folder, s, teacher, align) for s in starts
    )
    for _ in tqdm(Parallel(jobs, return_as="generator")(work), "teacher", total=len(starts)):
        pass


def load(folder: Path, key: str, clips: int) -> np.ndarray:
    """One array of every shard, joined. `steps` says how many 20 ms steps each clip has."""
    starts = range(0, clips, CLIPS_PER_SHARD)
    return np.concatenate([np.load(_path(folder, start))[key] for start in starts])


def read_trimmed(path: Path) -> np.ndarray:
    """A clip at the teacher's rate and a fixed level, without the silence around it."""
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    samples = soxr.resample(samples.mean(axis=1), rate, RATE)
    steps = np.pad(samples, (0, STEP * 9 - len(samples) % STEP)).reshape(-1, STEP)
    # A running median, so that the click of a record button does not count as speech.
    power = np.median(np.lib.stride_tricks.sliding_window_view(steps.var(axis=1), 9), axis=1)
    loud = np.flatnonzero(power >= power.max() / 300) + 4
    kept = steps[max(loud[0] - MARGIN_STEPS, 0) : loud[-1] + MARGIN_STEPS].ravel()
    return kept[: MAX_CLIP_S * RATE] * np.float32(0.5 / (np.abs(kept).max() + 1e-6))


def read_clip(clip: Clip) -> np.ndarray:
    return np.concatenate([read_trimmed(path) for path in (clip.path, *clip.continued_in)])


def read_telephone(clip: Clip) -> np.ndarray:
    return at_telephone_rate(read_clip(clip))


def at_telephone_rate(samples: np.ndarray) -> np.ndarray:
    return (soxr.resample(samples, RATE, TELEPHONE_RATE) * 32767).astype(np.int16)


@cache
def _tools(teacher: str) -> tuple[Teacher | Int8Teacher, Aligner]:
    torch.set_num_threads(1)
    return Teacher(teacher) if BFLOAT16 else Int8Teacher(teacher), Aligner()


def _path(folder: Path, start: int) -> Path:
    return folder / f"shard-{start:06}.npz"


def _fit_projection(clips: Sequence[Clip], teacher_name: str) -> dict[str, np.ndarray]:
    teacher, _ = _tools(teacher_name)
    frames = np.concatenate([teacher.infer([read_clip(clip)])[0].frames for clip in clips])
    mean, deviation = frames.mean(axis=0), frames.std(axis=0)
    layers = ((frames - mean) / deviation).swapaxes(0, 1)
    width = frames.shape[2]
    axes = np.stack(
        [PCA(min(FRAME_DIMENSIONS, width)).fit(layer).components_.T for layer in layers]
    )
    return {"mean": mean, "axes": axes / deviation[:, :, None]}


def _write(clips: Sequence[Clip], folder: Path, start: int, teacher_name: str, align: bool) -> None:
    teacher, aligner = _tools(teacher_name)
    projection = dict(np.load(folder / "projection.npz"))
    audio = [read_clip(clip) for clip in clips]
    by_length = np.argsort([len(samples) for samples in audio])
    rows = {}
    for batch in np.array_split(by_length, math.ceil(len(clips) / CLIPS_PER_BATCH)):
        for index, outputs in zip(
            batch.tolist(), teacher.infer([audio[i] for i in batch]), strict=True
        ):
            clip, samples = clips[index], audio[index]
            frames = (outputs.frames - projection["mean"]).swapaxes(0, 1) @ projection["axes"]
            phones = np.full(len(samples) // STEP, UNALIGNED, np.int8)
            # Learners' mispronunciations would teach the wrong phones, and a cut clip lacks words.
            trusted = clip.corpus != "speechocean762" and len(samples) < MAX_ALIGNED_CLIP_S * RATE
            if align and clip.text and trusted:
                phones = aligner.align(samples, clip.text)
            rows[index] = {
                "steps": np.array([len(phones)]),
                "audio": at_telephone_rate(samples),
                "phones": phones,
                "frames": frames.swapaxes(0, 1).astype(np.float16),
                "pooled": outputs.pooled[None],
                "languages": outputs.languages[None],
            }
    joined = {key: np.concatenate([rows[i][key] for i in sorted(rows)]) for key in rows[0]}
    save(_path(folder, start), joined)


def save(path: Path, arrays: dict[str, np.ndarray]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"unfinished-{path.name}")
    np.savez(unfinished, allow_pickle=False, **arrays)
    unfinished.replace(path)
