"""The phone network: a plain stack of dilated convolutions, and its static int8 ONNX graph."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from onnx import TensorProto
from torch import nn

from edge_accent.scoring.blocks import BLOCK_STEPS, CONTEXT_STEPS
from edge_accent.scoring.features import NETWORK_INPUTS
from edge_accent.scoring.phones import LABEL_COUNT

from ..onnx_builder import GraphBuilder

EMBEDDING = 128
# (width, taps, dilation). The widest come first, so that the context is soon used up. There are
# no residual sums: at this depth they do not help, and in int8 each would be another pass.
LAYERS = ((256, 3, 1), (256, 3, 3), (256, 3, 2), (256, 3, 2), (256, 3, 1), (256, 3, 1), (384, 1, 1))
INPUT_STEP = 10 / 128  # the int8 step of the input, which so covers 43 dB either way
ACTIVATION_STEP = 1 / 255
# Seven bits: without VNNI, x86 adds pairs of 8-bit products in 16 bits, and eight would saturate.
MAX_WEIGHT = 63


class Layer(nn.Module):
    def __init__(self, inputs: int, width: int, taps: int, dilation: int) -> None:
        super().__init__()
        self.taps, self.dilation = taps, dilation
        # A product with the shifted inputs side by side trains faster than torch's convolution.
        self.linear = nn.Linear(taps * inputs, width, bias=False)
        self.norm = nn.BatchNorm1d(width)

    def convolve(self, steps: torch.Tensor) -> torch.Tensor:
        length = steps.shape[1] - (self.taps - 1) * self.dilation
        taps = [steps.narrow(1, tap * self.dilation, length) for tap in range(self.taps)]
        return self.linear(torch.cat(taps, dim=2))

    def forward(self, steps: torch.Tensor) -> torch.Tensor:
        mixed = self.convolve(steps)
        return self.norm(mixed.flatten(0, 1)).relu().view_as(mixed)

    def folded(self) -> tuple[np.ndarray, np.ndarray]:
        """A convolution's (width, inputs, taps) weights and bias, with the norm folded in."""
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        weights = (self.linear.weight * gain[:, None]).view(len(gain), self.taps, -1).mT
        return weights.numpy(), (self.norm.bias - gain * self.norm.running_mean).numpy()


class PhoneNetwork(nn.Module):
    """(windows, steps with context, inputs) -> phone logits and embeddings of the block's steps."""

    def __init__(self) -> None:
        super().__init__()
        widths = [NETWORK_INPUTS, *(width for width, _, _ in LAYERS)]
        self.layers = nn.ModuleList(
            Layer(n, *shape) for n, shape in zip(widths, LAYERS, strict=False)
        )
        self.outputs = nn.Linear(widths[-1], LABEL_COUNT + EMBEDDING)

    def forward(self, steps: torch.Tensor) -> tuple[torch.Tensor, ...]:
        for layer in self.layers:
            steps = layer(steps)
        return self.outputs(steps).split((LABEL_COUNT, EMBEDDING), dim=2)


@torch.no_grad()
def network_graph(network: PhoneNetwork, examples: torch.Tensor) -> bytes:
    network.eval()
    graph = GraphBuilder(["blocks", BLOCK_STEPS + 2 * CONTEXT_STEPS, NETWORK_INPUTS])
    logits, embedding = quantised_outputs(
        graph, network.layers, network.outputs, examples, INPUT_STEP, (LABEL_COUNT, EMBEDDING)
    )
    posteriors = graph.add("Softmax", logits)
    shape = "blocks", BLOCK_STEPS
    return graph.serialise({posteriors: [*shape, LABEL_COUNT], embedding: [*shape, EMBEDDING]})


@torch.no_grad()
def quantised_outputs(
    graph: GraphBuilder,
    layers: Iterable[Layer],
    outputs: nn.Linear,
    examples: torch.Tensor,
    input_step: float,
    sizes: Sequence[int],
) -> list[str]:
    """Add `layers`, in evaluation mode, and `outputs` to `graph` in int8. Returns the names of
    the float outputs, split into `sizes`.

    The ranges are fixed from `examples`, so that no batch can change a leg's result.
    """
    add = graph.add
    step, zero = np.float32(input_step), np.uint8(128)
    # onnxruntime convolves with channels last, and cancels this transpose and the one below.
    value = add("Transpose", add("QuantizeLinear", graph.input, step, zero), perm=[0, 2, 1])
    gains = np.ones(examples.shape[2])
    activations = examples
    for layer in layers:
        activations = layer(activations)
        # Scaling each channel to its own range gives them all eight bits under one step.
        peaks = np.quantile(activations.flatten(0, 1).numpy(), 0.9999, axis=0)
        peaks = 1.25 * peaks.clip(np.median(peaks) / 4)
        weights, bias = layer.folded()
        integers, steps = _quantise(weights * gains[:, None] / peaks[:, None, None])
        weight_terms = integers, steps, np.zeros(len(steps), np.int8)
        output_terms = np.float32(ACTIVATION_STEP), np.uint8(0)  # clipping at zero is the ReLU
        bias = np.rint(bias / peaks / (steps * step)).astype(np.int32)
        terms = value, step, zero, *weight_terms, *output_terms, bias
        value = add("QLinearConv", *terms, dilations=[layer.dilation])
        (step, zero), gains = output_terms, peaks
    value = add("Transpose", value, perm=[0, 2, 1])

    names = []
    for matrix, offset in zip(outputs.weight.split(sizes), outputs.bias.split(sizes), strict=True):
        integers, steps = _quantise(matrix.numpy() * gains)
        products = add("MatMulInteger", value, integers.T.copy())
        sums = add("Cast", products, to=TensorProto.FLOAT)
        names.append(add("Add", add("Mul", sums, steps * step), offset.numpy()))
    return names


def _quantise(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integer weights, and the step of each output channel."""
    steps = np.abs(weights).reshape(len(weights), -1).max(axis=1) / MAX_WEIGHT + 1e-9
    return np.rint(weights.T / steps).T.astype(np.int8), steps
