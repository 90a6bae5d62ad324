"""Trains the phone network on phones, the teacher's frames, accent and language at once."""

from functools import partial
from pathlib import Path

import torch
from torch import nn

from edge_accent.scoring.phones import SILENCE

from .examples import BLOCKS, Examples
from .hardware import mixed_precision
from .network import EMBEDDING, PhoneNetwork
from .optimisation import Schedule, optimise

LOSS_WEIGHTS = {
    "phones": 1.0,
    "frames": 2.5,
    "accent by step": 1.25,
    "accent by example": 0.5,
    "English by step": 0.5,
    "English by example": 0.5,
}


class Student(nn.Module):
    """The network, with linear outputs that only training uses."""

    def __init__(
        self, network: PhoneNetwork, frame_dimensions: int, accent_dimensions: int
    ) -> None:
        super().__init__()
        self.network = network
        self.by_step = nn.Linear(EMBEDDING, frame_dimensions + accent_dimensions)
        self.english = nn.Linear(EMBEDDING, 1)
        self.by_example = nn.Linear(EMBEDDING, accent_dimensions)
        # Random outputs would begin by teaching noise to a network that is already trained.
        for output in self.by_step, self.english, self.by_example:
            nn.init.zeros_(output.weight)

    def forward(
        self,
        inputs: torch.Tensor,
        phones: torch.Tensor,
        frames: torch.Tensor,
        accent: torch.Tensor,
        english: torch.Tensor,
    ) -> torch.Tensor:
        """The losses of a `Batch`, in the order of LOSS_WEIGHTS."""
        with mixed_precision():
            by_block = self.network(inputs)
            logits, embedding = (
                values.unflatten(0, (-1, BLOCKS)).flatten(1, 2) for values in by_block
            )
            predicted, language = self.by_step(embedding), self.english(embedding)
        speech = phones[:, :, :SILENCE].sum(dim=2)
        amount = speech.sum(dim=1)

        def pooled(values: torch.Tensor) -> torch.Tensor:
            return (speech[:, :, None] * values.float()).sum(dim=1) / (amount[:, None] + 1)

        def over_speech(errors: torch.Tensor) -> torch.Tensor:
            weights = speech if errors.ndim == 2 else amount
            return (errors * weights).sum() / (amount.sum() + 1)

        def language_errors(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
            return nn.functional.softplus(logits.float() * (1 - 2 * truth))[..., 0]

        step_frames, step_accent = predicted.float().split((frames.shape[2], accent.shape[2]), 2)
        example_accent = self.by_example(pooled(embedding))
        losses = (
            -(phones * logits.float().log_softmax(dim=2)).sum(dim=2).mean(),
            over_speech((step_frames - frames).square().mean(dim=2)),
            over_speech((step_accent - accent).square().sum(dim=2)),
            over_speech((example_accent - pooled(accent)).square().sum(dim=1)),
            over_speech(language_errors(language, english[:, None, None])),
            over_speech(language_errors(pooled(language), english[:, None])),
        )
        return torch.stack(losses)


def train_network(
    network: PhoneNetwork, examples: Examples, schedule: Schedule, checkpoint: Path
) -> PhoneNetwork:
    """Training goes on from `checkpoint` if there is one."""
    student = Student(
        network.train(), examples.targets.frames.shape[1], examples.targets.accent.shape[1]
    )
    draw_batch, weights = partial(examples.batch, schedule.batch), list(LOSS_WEIGHTS.values())
    optimise(student, student.network.layers, draw_batch, weights, schedule, checkpoint, "network")
    return student.network
