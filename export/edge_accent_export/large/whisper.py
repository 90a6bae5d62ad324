"""Turns the first layers of Whisper's encoder into an int8 ONNX graph for telephone audio."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from edge_accent.audio.resampling import RATE
from edge_accent.bundle import Part
from edge_accent.scoring.blocks import HOP

from ..onnx_builder import GraphBuilder

MAX_STEPS = 300
_MAX_WEIGHT = 63  # seven bits: without VNNI, x86 adds pairs of products in 16 bits
_HEAD_WIDTH = 64
_WINDOW = 200  # Whisper's 25 ms
_BAND_HZ = 200, 3600
_TOP_HZ = 8000  # of Whisper's mel filters
_MEAN_POWER = 0.03  # of a mel band, in speech at an ordinary level
_DYNAMIC_RANGE = 8  # Whisper's, in powers of ten


def whisper_part(checkpoint: Path, layers: Sequence[int], from_bands: bool = False) -> Part:
    """The graph takes a whole number of 20 ms steps of 8 kHz samples, up to MAX_STEPS. With
    `from_bands` it takes Whisper's own log-mel spectrogram, flattened, for up to its 30 s.

    For each of `layers`, counted from 1, it gives (steps, width) frames of unit variance. Unscaled,
    the few frames in which Whisper parks its attention would outweigh all the others.
    """
    with safe_open(checkpoint, "numpy") as tensors:
        writer = _Writer(lambda name: tensors.get_tensor(f"model.encoder.{name}"))
        bands = writer.given_bands() if from_bands else writer.telephone_bands()
        hidden, outputs = writer.stem(bands, None if from_bands else MAX_STEPS), {}
        for layer in range(max(layers)):
            hidden = writer.layer(hidden, f"layers.{layer}")
            if layer + 1 in layers:
                unit = writer.add("LayerNormalization", hidden, np.ones(writer.width))
                outputs[unit] = "steps", writer.width
    graph, weights = _without_weights(writer.graph.serialise(dict(outputs)))
    return Part("whisper", {"layers": sorted(layers)}, weights, graph)


class _Writer:
    """Adds the encoder's stages to a graph. Values are (steps, width) unless a comment says not."""

    def __init__(self, tensor: Callable[[str], np.ndarray]) -> None:
        self._tensor = tensor
        self.graph = GraphBuilder(["samples"])
        self.add = self.graph.add
        self.width, self._bands, _ = tensor("conv1.weight").shape

    def stem(self, bands: str, max_steps: int | None) -> str:
        add, tensor = self.add, self._tensor
        first = tensor("conv1.weight"), tensor("conv1.bias")
        frames = add("Conv", bands, *first, pads=[1, 1])  # (1, width, 2 * steps)
        frames = add("Transpose", add("Squeeze", self._gelu(frames), np.array([0])))
        # The second convolution is a product of three neighbouring frames, so that it can be int8.
        frames = add("Pad", frames, np.array([1, 0, 0, 0]))
        ends = -2, -1, np.iinfo(np.int64).max
        taps = [
            add("Slice", frames, np.array([tap]), np.array([end]), np.array([0]), np.array([2]))
            for tap, end in enumerate(ends)
        ]
        weights = tensor("conv2.weight").swapaxes(1, 2).reshape(self.width, -1)
        hidden = add(
            "Add", self._product(add("Concat", *taps, axis=1), weights), tensor("conv2.bias")
        )
        table = tensor("embed_positions.weight")[:max_steps]
        positions = add("Slice", table, np.array([0]), add("Shape", hidden, end=1))
        return add("Add", self._gelu(hidden), positions)

    def layer(self, hidden: str, name: str) -> str:
        attended = self._attention(self._norm(hidden, f"{name}.self_attn_layer_norm"), name)
        hidden = self.add("Add", hidden, attended)
        changed = self._feed_forward(self._norm(hidden, f"{name}.final_layer_norm"), name)
        return self.add("Add", hidden, changed)

    def given_bands(self) -> str:
        return self.add("Reshape", self.graph.input, np.array([1, self._bands, -1]))

    def telephone_bands(self) -> str:
        """(1, bands, 2 * steps): what Whisper would see of the audio resampled to 16 kHz."""
        add = self.add
        hertz = np.arange(_BAND_HZ[0], _BAND_HZ[1] + 1, RATE // _WINDOW)
        phase = 2 * np.pi * np.outer(hertz, np.arange(_WINDOW)) / RATE
        taper = np.sin(np.pi * np.arange(_WINDOW) / _WINDOW) ** 2
        fourier = np.vstack((np.cos(phase), np.sin(phase)))[:, None] * taper
        before = _WINDOW // 2 - HOP  # centres every other frame on a step
        samples = add("Reshape", self.graph.input, np.array([1, 1, -1]))
        parts = add("Conv", samples, fourier, strides=[HOP], pads=[before, _WINDOW // 2])
        filters = mel_filters(self._bands, hertz)
        power = add("MatMul", np.hstack((filters, filters)), add("Mul", parts, parts))
        power = add("Add", power, np.float32(1e-9))  # digital silence has no logarithm
        # The line's gain says nothing about the speaker, so every piece is brought to one level.
        level = add("Div", add("ReduceMean", power), np.float32(_MEAN_POWER))
        logs = add("Mul", add("Log", add("Div", power, level)), np.float32(1 / np.log(10)))
        floor = add("Sub", add("ReduceMax", logs), np.float32(_DYNAMIC_RANGE))
        return add("Add", add("Div", add("Max", logs, floor), np.float32(4)), np.float32(1))

    def _attention(self, value: str, layer: str) -> str:
        add, tensor, name = self.add, self._tensor, f"{layer}.self_attn"
        weights = [tensor(f"{name}.{role}_proj.weight") for role in "qkv"]
        biases = [
            tensor(f"{name}.q_proj.bias"),
            np.zeros(self.width),
            tensor(f"{name}.v_proj.bias"),
        ]
        weights[0], biases[0] = weights[0] / np.sqrt(_HEAD_WIDTH), biases[0] / np.sqrt(_HEAD_WIDTH)

        def by_head(role: int, order: list[int]) -> str:
            projected = add("Add", self._product(value, weights[role]), biases[role])
            split = add("Reshape", projected, np.array([0, -1, _HEAD_WIDTH]))
            return add("Transpose", split, perm=order)

        shares = add("Softmax", add("MatMul", by_head(0, [1, 0, 2]), by_head(1, [1, 2, 0])))
        mixed = add("Transpose", add("MatMul", shares, by_head(2, [1, 0, 2])), perm=[1, 0, 2])
        return self._linear(add("Flatten", mixed), f"{name}.out_proj")

    def _feed_forward(self, value: str, layer: str) -> str:
        add = self.add
        wide = self._gelu(self._linear(value, f"{layer}.fc1"))
        # A few steps peak a hundred times higher than the rest, and would take all eight bits.
        peaks = add("Max", add("ReduceMax", wide, np.array([1])), np.float32(1))
        narrow = self._product(add("Div", wide, peaks), self._tensor(f"{layer}.fc2.weight"))
        return add("Add", add("Mul", narrow, peaks), self._tensor(f"{layer}.fc2.bias"))

    def _linear(self, value: str, name: str) -> str:
        product = self._product(value, self._tensor(f"{name}.weight"))
        return self.add("Add", product, self._tensor(f"{name}.bias"))

    def _product(self, value: str, weights: np.ndarray) -> str:
        """With (outputs, inputs) `weights`. The range of `value` is that of this piece alone."""
        steps = np.abs(weights).max(axis=1) / _MAX_WEIGHT + 1e-12
        integers = np.rint(weights.T / steps).astype(np.int8, order="C")
        return self.add("DynamicQuantizeMatMul", value, integers, steps, domain="com.microsoft")

    def _norm(self, value: str, name: str) -> str:
        terms = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")
        return self.add("LayerNormalization", value, *terms)

    def _gelu(self, value: str) -> str:
        return self.add("Gelu", value, domain="com.microsoft")


def mel_filters(bands: int, hertz: np.ndarray) -> np.ndarray:
    """(bands, len(hertz)): Slaney's triangles, linear below 1 kHz and each of unit area."""
    hertz_per_mel, knee_hz, log_step = 200 / 3, 1000, np.log(6.4) / 27
    knee = knee_hz / hertz_per_mel
    mels = np.linspace(0, knee + np.log(_TOP_HZ / knee_hz) / log_step, bands + 2)
    corners = np.where(
        mels < knee, mels * hertz_per_mel, knee_hz * np.exp(log_step * (mels - knee))
    )
    triangles = [np.interp(hertz, corners, peak) for peak in np.eye(bands + 2)[1:-1]]
    return np.array(triangles) * 2 / (corners[2:] - corners[:-2])[:, None]


def _without_weights(serialised: bytes) -> tuple[bytes, dict[str, np.ndarray]]:
    """Make the int8 weights inputs. onnxruntime would hold a graph's own up to three times over."""
    model, weights = onnx.load_from_string(serialised), {}
    for constant in [c for c in model.graph.initializer if c.data_type == TensorProto.INT8]:
        weights[constant.name] = numpy_helper.to_array(constant)
        declared = helper.make_tensor_value_info(constant.name, TensorProto.INT8, constant.dims)
        model.graph.input.append(declared)
        model.graph.initializer.remove(constant)
    return model.SerializeToString(), weights
