"""The recipe's stages. Each keeps its outcome in the cache, so a second run goes on from there."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from edge_accent.bundle import Part
from edge_accent.scoring.blocks import STEP

from . import shards
from .accent_labels import AccentLabels, label_accents
from .channel_augmentation import RandomChannel
from .clip_audio import ClipAudio
from .corpora import Clip, list_clips
from .distillation import train_network
from .examples import Examples
from .network import PhoneNetwork, network_graph
from .non_speech import NonSpeech
from .optimisation import Schedule
from .singing import sing
from .speakers import find_speakers, find_women, held_out
from .step_targets import StepTargets, phone_posteriors, remove_positions, step_targets
from .teacher import NAME

_BACKGROUND_CLIPS = 400  # that other talkers are drawn from
_CLIPS_PER_SONG = 25  # so many times as many clips are spoken as sung
_QUANTISATION_BATCHES = 6


@dataclass
class Stages:
    corpora: Path
    cache: Path
    schedule: Schedule = field(default_factory=Schedule)
    jobs: int = 1
    teacher: str = NAME  # a name on the Hugging Face hub, or a folder

    @cached_property
    def clips(self) -> list[Clip]:
        clips = list_clips(self.corpora)
        shards.build(clips, self.cache / "shards", self.teacher, self.jobs, align=True)
        return clips

    @cached_property
    def english(self) -> np.ndarray:
        return np.array([clip.english for clip in self.clips])

    @cached_property
    def speakers(self) -> np.ndarray:
        def find() -> dict[str, np.ndarray]:
            return {"names": find_speakers(self.clips, self.from_shards("pooled"))}

        return self.cached("speakers", find)["names"]

    @cached_property
    def female(self) -> np.ndarray:
        def find() -> dict[str, np.ndarray]:
            return {"female": find_women(self.clips, self.speakers, self.from_shards("pooled"))}

        return self.cached("sexes", find)["female"]

    @cached_property
    def held_out(self) -> np.ndarray:
        return held_out(self.clips, self.speakers)

    @cached_property
    def labels(self) -> AccentLabels:
        def label() -> dict[str, np.ndarray]:
            pooled, languages = self.from_shards("pooled"), self.from_shards("languages")
            return vars(label_accents(self.clips, self.speakers, self.female, pooled, languages))

        return AccentLabels(**self.cached("accents", label))

    @cached_property
    def audio(self) -> ClipAudio:
        starts = np.r_[0, self.from_shards("steps").cumsum()]
        return ClipAudio(self.from_shards("audio").reshape(-1, STEP), starts)

    @cached_property
    def targets(self) -> StepTargets:
        def derive() -> dict[str, np.ndarray]:
            frames, starts = self.from_shards("frames"), self.audio.starts
            remove_positions(frames, starts)
            phones = self.phone_targets(frames)
            return vars(step_targets(frames, phones, starts, self.labels.targets()))

        return StepTargets(**self.cached("steps", derive))

    @cached_property
    def sounds(self) -> NonSpeech:
        def sing_clips() -> dict[str, np.ndarray]:
            random = np.random.default_rng(0)
            clips = np.flatnonzero(~self.held_out)[::_CLIPS_PER_SONG].tolist()
            songs = [sing(self.audio.joined([clip]), random) for clip in clips]
            return {"samples": np.concatenate(songs)}

        return NonSpeech(
            noises=sorted(self.corpora.glob("esc-10/*/*.ogg")),
            coughs=sorted(self.corpora.glob("coswara/*/*/cough-heavy.wav")),
            music=sorted(self.corpora.glob("music/*")),
            singing=self.cached("singing", sing_clips)["samples"],
        )

    @cached_property
    def channel(self) -> RandomChannel:
        voices = self.audio.joined(np.flatnonzero(~self.held_out)[:_BACKGROUND_CLIPS])
        return RandomChannel(self.sounds, voices)

    @cached_property
    def examples(self) -> Examples:
        weights = np.where(self.held_out, 0, self.labels.weight)
        return Examples(
            audio=self.audio,
            targets=self.targets,
            sounds=self.sounds,
            channel=self.channel,
            chances=weights / weights.sum(),
            english=self.english,
            female=self.female,
        )

    @cached_property
    def phone_network(self) -> Part:
        """The bundle's `listener`, whose language output, if it has one, is to be replaced."""

        def train() -> dict[str, np.ndarray]:
            torch.manual_seed(0)
            checkpoint = self.cache / "checkpoint.pt"
            network = train_network(self.first_network(), self.examples, self.schedule, checkpoint)
            random = np.random.default_rng(self.schedule.steps)
            batch = self.examples.batch(_QUANTISATION_BATCHES * self.schedule.batch, random)
            graph = network_graph(network, torch.from_numpy(batch.inputs))
            return {"graph": np.frombuffer(graph, np.uint8)}

        graph = self.cached("network", train)["graph"].tobytes()
        moments = self.examples.cepstral_moments()
        return Part("listener", arrays={"cepstral_moments": moments}, graph=graph)

    def first_network(self) -> PhoneNetwork:
        """What training starts from."""
        return PhoneNetwork()

    def phone_targets(self, frames: np.ndarray) -> np.ndarray:
        """(steps, phones and silence), given the teacher's frames."""
        return phone_posteriors(frames, self.from_shards("phones"))

    def from_shards(self, key: str) -> np.ndarray:
        return shards.load(self.cache / "shards", key, len(self.clips))

    def cached(self, name: str, make: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        path = self.cache / f"{name}.npz"
        if not path.exists():
            shards.save(path, make())
        return dict(np.load(path))
