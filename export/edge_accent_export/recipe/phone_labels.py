"""Phone labels for every clip, transcribed or not: a probe on the teacher's frames."""

import numpy as np
import torch
from torch import nn

from edge_accent.scoring.phones import SILENCE

_STEPS, _BATCH = 2500, 512


def phone_posteriors(frames: np.ndarray, aligned: np.ndarray) -> np.ndarray:
    """(steps, phones and silence), learnt from the steps that `aligned` labels."""
    torch.manual_seed(0)
    inputs = torch.from_numpy(frames.reshape(len(frames), -1))
    labels, known = torch.from_numpy(aligned).long(), torch.from_numpy(np.flatnonzero(aligned >= 0))
    probe = nn.Sequential(
        *(nn.BatchNorm1d(inputs.shape[1]), nn.Linear(inputs.shape[1], 384), nn.ReLU()),
        *(nn.Linear(384, 256), nn.ReLU(), nn.Linear(256, SILENCE + 1)),
    )
    optimiser = torch.optim.AdamW(probe.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, _STEPS, pct_start=0.1)
    for _ in range(_STEPS):
        rows = known[torch.randint(len(known), (_BATCH,))]
        with torch.autocast("cpu"):
            loss = nn.functional.cross_entropy(probe(inputs[rows].float()), labels[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    probe.eval()
    with torch.no_grad(), torch.autocast("cpu"):
        parts = [probe(part.float()).float().softmax(dim=1).half() for part in inputs.split(4096)]
    return torch.cat(parts).numpy()
