"""The training loop, for any stack of `Layer`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from .hardware import DEVICE
from .muon import Muon
from .network import Layer

_WARM_UP_STEPS = 50
_DECAY_SHARE = 0.6  # of the steps, over which the learning rate falls to zero
_STEPS_PER_REPORT = 100
_STEPS_PER_CHECKPOINT = 1000


@dataclass(frozen=True)
class Schedule:
    steps: int = 13_000
    batch: int = 32
    peak_learning_rate: float = 3e-3
    workers: int = 0  # processes that draw batches, which a GPU needs

    def learning_rate(self, step: int) -> float:
        remaining = (self.steps - step) / (_DECAY_SHARE * self.steps)
        return self.peak_learning_rate * min((step + 1) / _WARM_UP_STEPS, 1, remaining)


@dataclass
class _Batches(Dataset):
    """Each is drawn from its step's number, so that a resumed run sees the same ones."""

    draw: Callable[[np.random.Generator], Sequence[np.ndarray]]

    def __getitem__(self, step: int) -> list[np.ndarray]:
        return list(self.draw(np.random.default_rng(step)))


def optimise(
    module: nn.Module,
    layers: Iterable[Layer],
    draw_batch: Callable[[np.random.Generator], Sequence[np.ndarray]],
    loss_weights: Sequence[float],
    schedule: Schedule,
    checkpoint: Path,
    title: str,
) -> None:
    """Train `module`, which maps a batch to its losses, going on from `checkpoint` if it exists."""
    module.to(DEVICE)
    optimisers = _optimisers(module, layers)
    stateful, done = (module, *optimisers), 0
    if checkpoint.exists():
        done, *states = torch.load(checkpoint, DEVICE)
        for owner, state in zip(stateful, states, strict=True):
            owner.load_state_dict(state)

    recent: list[torch.Tensor] = []
    steps, weights = range(done, schedule.steps), torch.tensor(loss_weights, device=DEVICE)
    batches = DataLoader(
        _Batches(draw_batch),
        batch_size=None,
        sampler=steps,
        num_workers=schedule.workers,
        multiprocessing_context="fork" if schedule.workers else None,  # to share the corpora
        pin_memory=DEVICE.type == "cuda",
    )
    for step, batch in enumerate(progress := tqdm(batches, title, mininterval=30), done):
        losses = module(*(values.to(DEVICE, non_blocking=True) for values in batch))
        module.zero_grad()
        (losses @ weights).backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = schedule.learning_rate(step)
            optimiser.step()
        recent.append(losses.detach())
        if len(recent) == _STEPS_PER_REPORT:
            means = torch.stack(recent).mean(dim=0).numpy(force=True)
            progress.set_postfix_str(str(means.round(3)), refresh=False)
            recent.clear()
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == schedule.steps:
            unfinished = checkpoint.with_suffix(".unfinished")
            torch.save([step + 1, *(owner.state_dict() for owner in stateful)], unfinished)
            unfinished.replace(checkpoint)
    module.cpu()


def _optimisers(module: nn.Module, layers: Iterable[Layer]) -> list[torch.optim.Optimizer]:
    """Muon needs far fewer steps than Adam, but suits hidden matrices only."""
    hidden = [layer.linear.weight for layer in layers]
    rest = [p for p in module.parameters() if all(p is not matrix for matrix in hidden)]
    adam = torch.optim.AdamW(rest, weight_decay=0.01, fused=True)
    return [Muon(hidden), adam] if hidden else [adam]
