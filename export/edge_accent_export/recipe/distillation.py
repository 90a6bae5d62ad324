"""Trains the phone network on three things at once: phones, the teacher's frames, and accent."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from edge_accent.scoring.phones import SILENCE

from .examples import BLOCKS, Examples
from .network import EMBEDDING, PhoneNetwork

BATCH = 32
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.08
LOSS_WEIGHTS = (1.0, 1.0, 1.0)  # phones, frames, accent
_STEPS_PER_CHECKPOINT = 250


class Student(nn.Module):
    """The network, with two linear outputs that only training uses."""

    def __init__(self, frame_dimensions: int, accent_dimensions: int) -> None:
        super().__init__()
        self.network = PhoneNetwork()
        self.frames = nn.Linear(EMBEDDING, frame_dimensions)
        self.accent = nn.Linear(EMBEDDING, accent_dimensions)

    def forward(
        self, inputs: torch.Tensor, labels: torch.Tensor, frames: torch.Tensor, accent: torch.Tensor
    ) -> torch.Tensor:
        """The three losses."""
        with torch.autocast("cpu"):
            logits, embedding = (
                v.unflatten(0, (-1, BLOCKS)).flatten(1, 2) for v in self.network(inputs)
            )
            predicted_frames = self.frames(embedding)
        phones = -(labels * logits.float().log_softmax(dim=2)).sum(dim=2).mean()
        speech = labels[:, :, :SILENCE].sum(dim=2)
        frame_errors = (predicted_frames.float() - frames.float()).square().mean(dim=2)
        amount = speech.sum(dim=1)
        pooled = (speech[:, :, None] * embedding.float()).sum(dim=1) / (amount[:, None] + 1)
        accent_errors = (self.accent(pooled) - accent).square().sum(dim=1)
        others = (frame_errors * speech).sum(), (accent_errors * amount).sum()
        return torch.stack([phones, *(loss / amount.sum() for loss in others)])


def train_network(
    examples: Examples, accent: np.ndarray, steps: int, checkpoint: Path
) -> PhoneNetwork:
    """`accent` is (clips, dimensions). Training goes on from `checkpoint` if there is one."""
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the other core draws the examples
    frame_dimensions = examples.batch(1, np.random.default_rng(0)).frames.shape[2]
    student = Student(frame_dimensions, accent.shape[1])
    # Muon reaches a given loss in far fewer steps than Adam, but suits hidden matrices only.
    hidden = [layer.linear.weight for layer in student.network.layers]
    rest = [p for p in student.parameters() if all(p is not matrix for matrix in hidden)]
    optimisers = (
        torch.optim.Muon(hidden, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, weight_decay=0.01, fused=True),
    )
    parts, done = (student, *optimisers), 0
    if checkpoint.exists():
        done, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    compiled = torch.compile(student)
    recent: list[np.ndarray] = []
    batches = DataLoader(
        _Batches(examples, accent), None, sampler=range(done, steps), num_workers=1
    )
    for step, batch in enumerate(bar := tqdm(batches, "network", mininterval=10), done):
        losses = compiled(*batch)
        student.zero_grad()
        (losses @ torch.tensor(LOSS_WEIGHTS)).backward()
        rate = LEARNING_RATE * min((step + 1) / 50, 1, (steps - step) / (0.6 * steps))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        recent = [*recent[-99:], losses.detach().numpy()]
        bar.set_postfix_str(str(np.mean(recent, axis=0).round(3)), refresh=False)
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == steps:
            unfinished = checkpoint.with_suffix(".unfinished")
            torch.save([step + 1, *(part.state_dict() for part in parts)], unfinished)
            unfinished.replace(checkpoint)
    return student.network


@dataclass
class _Batches:
    """Each step's batch is drawn from the step's number, so a resumed run sees the same ones."""

    examples: Examples
    accent: np.ndarray

    def __getitem__(self, step: int) -> tuple[np.ndarray, ...]:
        batch = self.examples.batch(BATCH, np.random.default_rng(step))
        return batch.inputs, batch.labels, batch.frames, self.accent[batch.clips].astype(np.float32)
