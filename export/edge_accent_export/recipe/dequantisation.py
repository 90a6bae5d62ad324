"""Reads a phone network back from its int8 graph, so that its training can go on."""

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from .network import ACTIVATION_STEP, INPUT_STEP, Layer, PhoneNetwork


@torch.no_grad()
def dequantise(graph: bytes, examples: torch.Tensor) -> PhoneNetwork:
    """The inverse of `network_graph`. The batch norms take their statistics from `examples`."""
    model = onnx.load_from_string(graph)
    constants = {own.name: numpy_helper.to_array(own) for own in model.graph.initializer}

    def operands(operator: str) -> list[list[torch.Tensor]]:
        """The constants of each such node of the phone network."""
        nodes = [node for node in model.graph.node if node.output[0].startswith(operator)]
        return [
            [torch.tensor(constants[name].astype(np.float32)) for name in node.input[1:]]
            for node in nodes
        ]

    network = PhoneNetwork().eval()
    activations, step, gains = examples, INPUT_STEP, torch.ones(examples.shape[2])
    for layer, terms in zip(network.layers, operands("QLinearConv"), strict=True):
        _, _, integers, steps, *_, bias = terms
        weights = integers * steps[:, None, None] * gains[:, None]
        gains = _unfold(layer, weights, bias * steps * step, activations)
        activations, step = layer(activations), ACTIVATION_STEP

    matrices, steps, offsets = (
        torch.cat([constant for (constant,) in operands(operator)], dim=-1)
        for operator in ("MatMulInteger", "Mul", "Add")
    )
    network.outputs.weight[:] = (matrices * steps / ACTIVATION_STEP).T * gains
    network.outputs.bias[:] = offsets
    return network


def _unfold(
    layer: Layer, weights: torch.Tensor, bias: torch.Tensor, inputs: torch.Tensor
) -> torch.Tensor:
    """Make `layer` that convolution, at the scales of a new layer, which the learning rate suits.

    Returns the gains by which the next layer must make up for that.
    """
    lengths = weights.flatten(1).norm(dim=1) + 1e-9
    layer.linear.weight[:] = weights.mT.flatten(1) / lengths[:, None]
    mixed = layer.convolve(inputs).flatten(0, 1)
    layer.norm.running_mean, layer.norm.running_var = mixed.mean(dim=0), mixed.var(dim=0)
    gains = lengths * (layer.norm.running_var + layer.norm.eps).sqrt()
    layer.norm.bias[:] = (bias + lengths * layer.norm.running_mean) / gains
    return gains
