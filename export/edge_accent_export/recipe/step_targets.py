"""What the network is taught at each 20 ms step, all of it derived from the teacher's frames."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy import ndimage
from sklearn.linear_model import Ridge
from torch import nn

from edge_accent.scoring.phones import SILENCE

from .hardware import DEVICE, mixed_precision

FRAME_TARGETS = 48  # leading dimensions of each of the teacher's layers
_PROBE_BATCH = 1024
_PROBE_EPOCHS = 4
_FRAMES_PER_FITTED = 10  # neighbouring frames say nearly the same
_SMOOTHING_STEPS = 3


@dataclass
class StepTargets:
    """The clips end to end, in float16."""

    phones: np.ndarray  # (steps, phones and silence) posteriors
    frames: np.ndarray  # (steps, dimensions)
    accent: np.ndarray  # (steps, dimensions)


def step_targets(
    frames: np.ndarray, phones: np.ndarray, starts: np.ndarray, accent: np.ndarray
) -> StepTargets:
    """From (steps, layers, dimensions) `frames` and (clips, n) `accent`."""
    clips = [slice(*ends) for ends in pairwise(starts)]
    leading = frames[:, :, :FRAME_TARGETS].reshape(len(frames), -1)
    leading = leading / leading[::_FRAMES_PER_FITTED].astype(np.float32).std().item()
    speech = phones[:, SILENCE] < 0.5
    return StepTargets(phones, leading, _dense_accent(frames, speech, clips, accent))


def remove_positions(frames: np.ndarray, starts: np.ndarray) -> None:
    """Whisper adds each step's place in the clip, which the network cannot know."""
    clips = [slice(*ends) for ends in pairwise(starts)]
    longest = max(clip.stop - clip.start for clip in clips)
    sums, counts = np.zeros((longest, *frames.shape[1:]), np.float32), np.zeros((longest, 1, 1))
    steps = torch.from_numpy(frames)  # numpy's float16 arithmetic is slow
    for clip in clips:
        sums[: clip.stop - clip.start] += steps[clip].float().numpy()
        counts[: clip.stop - clip.start] += 1
    means = torch.from_numpy(sums / (counts + 1)).half()
    for clip in clips:
        steps[clip] -= means[: clip.stop - clip.start]


def _dense_accent(
    frames: np.ndarray, speech: np.ndarray, clips: list[slice], accent: np.ndarray
) -> np.ndarray:
    """Each clip's labels, raised and lowered at the steps where the teacher's frames show them.

    One label for a whole clip can be learnt from the voice. These say which sounds carry it.
    """
    inputs = torch.from_numpy(frames.reshape(len(frames), -1))
    targets = accent.astype(np.float16).repeat([clip.stop - clip.start for clip in clips], axis=0)
    fitted = np.flatnonzero(speech)[::_FRAMES_PER_FITTED]
    probe = Ridge().fit(inputs[fitted].float().numpy(), targets[fitted].astype(np.float32))
    for clip in clips:
        local = inputs[clip].float().numpy() @ probe.coef_.T
        local -= np.average(local, axis=0, weights=speech[clip] + 1e-6)
        targets[clip] += ndimage.uniform_filter1d(local, _SMOOTHING_STEPS, axis=0)
    return targets


def phone_posteriors(frames: np.ndarray, aligned: np.ndarray) -> np.ndarray:
    """(steps, phones and silence), learnt from the steps that `aligned` labels."""
    torch.manual_seed(0)
    inputs = torch.from_numpy(frames.reshape(len(frames), -1)).to(DEVICE)
    labels = torch.from_numpy(aligned).long().to(DEVICE)
    known = (labels >= 0).nonzero()[:, 0]
    probe = nn.Sequential(
        nn.BatchNorm1d(inputs.shape[1]),
        nn.Linear(inputs.shape[1], 384),
        nn.ReLU(),
        nn.Linear(384, 256),
        nn.ReLU(),
        nn.Linear(256, SILENCE + 1),
    ).to(DEVICE)
    optimiser = torch.optim.AdamW(probe.parameters(), weight_decay=0.05, fused=True)
    steps = math.ceil(_PROBE_EPOCHS * len(known) / _PROBE_BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps, pct_start=0.1)
    for _ in range(steps):
        rows = known[torch.randint(len(known), (_PROBE_BATCH,))]
        with mixed_precision():
            loss = nn.functional.cross_entropy(probe(inputs[rows].float()), labels[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    probe.eval()
    with torch.no_grad(), mixed_precision():
        parts = [probe(part.float()).float().softmax(dim=1).half() for part in inputs.split(4096)]
    return torch.cat(parts).numpy(force=True)
