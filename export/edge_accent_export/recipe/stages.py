"""The recipe's stages. Each keeps its outcome in the cache, so a second run goes on from there."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from edge_accent.scoring.blocks import STEP

from . import shards
from .accent_labels import AccentLabels, label_accents
from .corpora import Clip, list_clips
from .distillation import train_network
from .examples import Examples, Material
from .network import network_graph
from .non_speech import NonSpeech
from .phone_labels import phone_posteriors
from .speakers import find_speakers, held_out

STEPS = 11_000
FRAME_TARGETS = 48  # leading dimensions of each of the teacher's layers


@dataclass
class Stages:
    corpora: Path
    cache: Path
    steps: int
    jobs: int = 1

    @cached_property
    def clips(self) -> list[Clip]:
        clips = list_clips(self.corpora)
        shards.build(clips, self.cache / "shards", self.jobs)
        return clips

    @cached_property
    def english(self) -> np.ndarray:
        return np.array([clip.english for clip in self.clips])

    @cached_property
    def speakers(self) -> np.ndarray:
        def find() -> dict[str, np.ndarray]:
            return {"names": find_speakers(self.clips, self._shards("pooled")[:, 0])}

        return self.kept("speakers", find)["names"]

    @cached_property
    def held_out(self) -> np.ndarray:
        return held_out(self.clips, self.speakers)

    @cached_property
    def labels(self) -> AccentLabels:
        def label() -> dict[str, np.ndarray]:
            heard = self._shards("pooled"), self._shards("languages")
            return vars(label_accents(self.clips, self.speakers, *heard))

        return AccentLabels(**self.kept("accents", label))

    @cached_property
    def material(self) -> Material:
        def per_step() -> dict[str, np.ndarray]:
            frames = self._shards("frames")
            targets = frames[:, :, :FRAME_TARGETS].reshape(len(frames), -1)
            targets /= targets[::50].astype(np.float32).std()
            return {
                "posteriors": phone_posteriors(frames, self._shards("phones")),
                "frames": targets,
            }

        audio, steps = self._shards("audio").reshape(-1, STEP), self._shards("steps")
        return Material(audio, starts=np.r_[0, steps.cumsum()], **self.kept("steps", per_step))

    @cached_property
    def sounds(self) -> NonSpeech:
        noises = sorted((self.corpora / "esc-10").glob("*/*.ogg"))
        return NonSpeech(noises, sorted((self.corpora / "music").iterdir()))

    @cached_property
    def examples(self) -> Examples:
        return Examples(self.material, self.sounds, self.labels.weight * ~self.held_out)

    @cached_property
    def network(self) -> bytes:
        """The phone network's ONNX graph."""

        def train() -> dict[str, np.ndarray]:
            checkpoint = self.cache / "checkpoint.pt"
            network = train_network(self.examples, self.labels.targets(), self.steps, checkpoint)
            inputs = self.examples.batch(200, np.random.default_rng(self.steps)).inputs
            return {
                "graph": np.frombuffer(network_graph(network, torch.from_numpy(inputs)), np.uint8)
            }

        return self.kept("network", train)["graph"].tobytes()

    def _shards(self, key: str) -> np.ndarray:
        return shards.load(self.cache / "shards", key, len(self.clips))

    def kept(self, name: str, make: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        path = self.cache / f"{name}.npz"
        if not path.exists():
            shards.save(path, make())
        return dict(np.load(path))
