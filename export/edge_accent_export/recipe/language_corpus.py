"""Chooses the speech that the language output learns from, and places its threshold."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import soxr
from tqdm import tqdm

from edge_accent.bundle import EXAMPLE, Part
from edge_accent.scoring.acoustic_model import AcousticModel
from edge_accent.scoring.voices import CLEAR_EVIDENCE, english_evidence

from .accent_labels import SOUTH_ASIAN
from .channel_augmentation import clean_channel
from .corpora import list_clips
from .language import LanguageNetwork, Utterance, mean_logit, train_language, with_language_output
from .non_speech import read_sound
from .recordings import speech_blocks
from .shards import read_telephone
from .speakers import is_drawn
from .stages import Stages

# South Asian voices are on both sides and count for more, so that the accent cannot decide.
_SOUTH_ASIAN_WEIGHT = {True: 2, False: 6}  # by whether the speech is English
_SOUTH_ASIAN_RENDITIONS = 4  # of the few clips in those languages
_SYNTHETIC_RENDITIONS = 150
_SPEEDS = 0.9, 1.1
# Of held-out South Asian speakers of English with `_MIN_BLOCKS` or more. The runtime still
# scores a voice that is a little under the threshold.
_KEPT_SHARE = 0.9
_MIN_BLOCKS = 6
_LOST_SHARE = 0.03  # of their clips
_STEPS_PER_NETWORK_STEP, _MAX_STEPS = 2, 5200
_BATCH_PER_NETWORK_BATCH = 2


def listener_part(stages: Stages, model: AcousticModel) -> Part:
    """`stages.phone_network`, which `model` runs, with a language output."""

    def fit() -> dict[str, np.ndarray]:
        training, english = gather_utterances(stages, model)
        schedule = replace(
            stages.schedule,
            steps=min(_STEPS_PER_NETWORK_STEP * stages.schedule.steps, _MAX_STEPS),
            batch=_BATCH_PER_NETWORK_BATCH * stages.schedule.batch,
        )
        network = train_language(training, schedule, stages.cache / "language-checkpoint.pt")
        threshold = np.quantile([mean_logit(network, own) for own in english], 1 - _KEPT_SHARE)
        scale = _scale(network, [each for own in english for each in own], float(threshold))
        graph = with_language_output(
            stages.phone_network.graph or b"", network, float(threshold), scale
        )
        return {"graph": np.frombuffer(graph, np.uint8)}

    return replace(stages.phone_network, graph=stages.cached("language", fit)["graph"].tobytes())


def _scale(network: LanguageNetwork, english: list[Utterance], threshold: float) -> float:
    """Tempers the output, so that a stretch of accented English seldom looks clearly foreign."""
    logits = np.array([mean_logit(network, [utterance]) for utterance in english])
    steps = np.array([utterance.speech.sum() for utterance in english])
    against = -np.quantile(english_evidence(logits - threshold, steps), _LOST_SHARE)
    return CLEAR_EVIDENCE / max(float(against), CLEAR_EVIDENCE)


def gather_utterances(
    stages: Stages, model: AcousticModel
) -> tuple[list[Utterance], list[list[Utterance]]]:
    """Those to learn from, and those of each held-out South Asian speaker of English."""
    random, training = np.random.default_rng(0), []
    held_out: dict[str, list[Utterance]] = defaultdict(list)

    def heard(samples: np.ndarray, english: bool, weight: float) -> list[Utterance]:
        blocks = speech_blocks(model, samples).values()
        if not blocks:
            return []
        embedding = np.concatenate([block.embedding for block in blocks], dtype=np.float16)
        return [Utterance(embedding, np.concatenate([b.speech for b in blocks]), english, weight)]

    def learn(samples: np.ndarray, english: bool, south_asian: bool, clips: int) -> None:
        scarce = south_asian and not english
        renditions = _SOUTH_ASIAN_RENDITIONS if scarce else 1
        weight = (_SOUTH_ASIAN_WEIGHT[english] if south_asian else 1) / clips**0.5 / renditions
        for _ in range(renditions):
            speech = soxr.resample(samples.astype(np.float32), random.uniform(*_SPEEDS), 1, "LQ")
            line = (
                stages.channel(speech, random) if random.random() < 0.5 else clean_channel(speech)
            )
            training.extend(heard(line, english, weight))

    counts, south_asian = Counter(stages.speakers), stages.labels.groups[:, SOUTH_ASIAN] > 0.5
    for index in tqdm(np.flatnonzero(stages.english), "English", mininterval=30):
        speaker, samples = stages.speakers[index], stages.audio.clip(index)
        if not stages.held_out[index]:
            learn(samples, True, south_asian[index], counts[speaker])
        elif south_asian[index]:
            held_out[speaker] += heard(clean_channel(samples), True, 1)
    # Announcements and test calls are often synthetic, which sounds like no language.
    for _ in range(_SYNTHETIC_RENDITIONS):
        learn(read_sound(EXAMPLE), True, False, _SYNTHETIC_RENDITIONS)
    others = [clip for clip in list_clips(stages.corpora) if not clip.english]
    counts = Counter(clip.speaker for clip in others)
    for clip in tqdm(others, "other languages", mininterval=30):
        if not is_drawn(str(clip.speaker)):
            learn(read_telephone(clip), False, clip.group == "south_asian", counts[clip.speaker])
    speakers = [own for own in held_out.values() if own]
    ample = [own for own in speakers if sum(len(u.speech) for u in own) >= _MIN_BLOCKS]
    return training, ample or speakers
