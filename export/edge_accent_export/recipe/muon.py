"""The Muon optimiser (Jordan and others, 2024), at the recipe's precision.

torch's own always works in bfloat16, which takes seconds a step where a processor emulates it.
"""

from typing import Any

import torch

from .hardware import DTYPE

_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.08
_UPDATE_RMS = 0.2  # about Adam's, so that one learning rate suits both
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
_ITERATIONS = 5


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: list[torch.nn.Parameter]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            average = self.state[matrix].setdefault("average", torch.zeros_like(matrix))
            average.lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonalised(matrix.grad.lerp(average, _MOMENTUM))
            matrix *= 1 - group["lr"] * _WEIGHT_DECAY
            matrix -= group["lr"] * _UPDATE_RMS * max(matrix.shape) ** 0.5 * direction


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """`matrix` with its singular values brought near to one."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    first, third, fifth = _NEWTON_SCHULZ
    matrix = (matrix / (matrix.norm() + 1e-7)).to(DTYPE)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = first * matrix + (third * gram + fifth * gram @ gram) @ matrix
    return matrix
