"""Gives a phone network its third output: the log odds that the speech is English."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from edge_accent.scoring.blocks import BLOCK_STEPS

from ..onnx_builder import GraphBuilder
from .optimisation import Schedule, optimise

_WIDTH = 48
_DILATIONS = 2, 4
_BLOCKS = 3  # of an example
_DROPOUT = 0.15
_LOSS_WEIGHTS = 1.0, 0.5  # by example, and by block


@dataclass
class Utterance:
    embedding: np.ndarray  # (blocks, BLOCK_STEPS, dimensions)
    speech: np.ndarray  # (blocks, BLOCK_STEPS)
    english: bool
    weight: float


class LanguageNetwork(nn.Module):
    def __init__(self, mean: np.ndarray, deviation: np.ndarray) -> None:
        super().__init__()
        self.mean, self.deviation = (nn.Buffer(torch.from_numpy(v)) for v in (mean, deviation))
        self.layers = nn.ModuleList([nn.Conv1d(len(mean), _WIDTH, 1)])
        self.layers.extend(nn.Conv1d(_WIDTH, _WIDTH, 3, padding=d, dilation=d) for d in _DILATIONS)
        self.output = nn.Conv1d(_WIDTH, 1, 1)

    def logits(self, embedding: torch.Tensor) -> torch.Tensor:
        """(blocks, steps, dimensions) -> (blocks, steps)"""
        values = ((embedding - self.mean) / self.deviation).mT
        for layer in self.layers:
            values = layer(nn.functional.dropout1d(values, _DROPOUT, self.training)).relu()
        return self.output(values)[:, 0]

    def forward(
        self, embedding: torch.Tensor, speech: torch.Tensor, english: torch.Tensor
    ) -> torch.Tensor:
        sums = (self.logits(embedding.flatten(0, 1).float()).view_as(speech) * speech).sum(dim=2)
        steps, wrong = speech.sum(dim=2), 1 - 2 * english[:, None]
        by_example = sums.sum(dim=1, keepdim=True) / steps.sum(dim=1, keepdim=True)
        errors = (nn.functional.softplus(wrong * each) for each in (by_example, sums / steps))
        return torch.stack([error.mean() for error in errors])


def train_language(
    utterances: list[Utterance], schedule: Schedule, checkpoint: Path
) -> LanguageNetwork:
    """English and the other languages are met equally often."""
    english = np.array([utterance.english for utterance in utterances])
    weights = np.array([utterance.weight for utterance in utterances])
    chances = weights / np.bincount(english, weights)[english.astype(int)] / 2

    def draw_batch(random: np.random.Generator) -> list[np.ndarray]:
        chosen = random.choice(len(utterances), schedule.batch, p=chances)
        drawn = [
            (utterances[n], random.integers(len(utterances[n].speech), size=_BLOCKS))
            for n in chosen
        ]
        embedding = np.stack([utterance.embedding[blocks] for utterance, blocks in drawn])
        speech = np.stack([utterance.speech[blocks] for utterance, blocks in drawn])
        return [embedding, speech, english[chosen].astype(np.float32)]

    torch.manual_seed(0)
    sample = np.concatenate([u.embedding[0, u.speech[0]] for u in utterances], dtype=np.float32)
    network = LanguageNetwork(sample.mean(axis=0), sample.std(axis=0) + 1e-6)
    optimise(network, [], draw_batch, _LOSS_WEIGHTS, schedule, checkpoint, "language")
    return network.eval()


@torch.no_grad()
def mean_logit(network: LanguageNetwork, utterances: Iterable[Utterance]) -> float:
    logits = [
        network.logits(torch.from_numpy(u.embedding).float()).numpy()[u.speech] for u in utterances
    ]
    return float(np.concatenate(logits).mean())


@torch.no_grad()
def with_language_output(
    phone_network: bytes, network: LanguageNetwork, threshold: float, scale: float
) -> bytes:
    """The graph with one more output: `scale` times the logit's excess over `threshold`."""
    graph = GraphBuilder(["blocks", BLOCK_STEPS, len(network.mean)])
    add = graph.add
    first, *others = network.layers
    weights = first.weight[:, :, 0].T / network.deviation[:, None]
    bias = first.bias - network.mean @ weights
    values = add("Relu", add("Add", add("MatMul", graph.input, weights.numpy()), bias.numpy()))
    values = add("Transpose", values, perm=[0, 2, 1])
    for layer, dilation in zip(others, _DILATIONS, strict=True):
        terms = values, layer.weight.numpy(), layer.bias.numpy()
        values = add("Relu", add("Conv", *terms, dilations=[dilation], pads=[dilation, dilation]))
    weights, bias = scale * network.output.weight, scale * (network.output.bias - threshold)
    logits = add("Flatten", add("Conv", values, weights.numpy(), bias.numpy()))
    language = onnx.load_from_string(graph.serialise({logits: ["blocks", BLOCK_STEPS]}))
    language = onnx.compose.add_prefix(language, "language_")

    phones = onnx.load_from_string(phone_network)
    kept = [output.name for output in phones.graph.output[:2]]  # without an earlier language output
    extractor = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(phones))
    phones = extractor.extract_model([phones.graph.input[0].name], kept)
    links, outputs = (
        [(kept[1], language.graph.input[0].name)],
        [*kept, language.graph.output[0].name],
    )
    return onnx.compose.merge_models(phones, language, links, outputs=outputs).SerializeToString()
