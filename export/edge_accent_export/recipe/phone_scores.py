"""Fits the phone scores to the marks of speechocean762's experts, on its training half.

Those speakers all have Mandarin as their first language. So that other accents are not judged by
theirs alone, native readers are added as faultless, with a few phones of their prompts
changed, so that what they said there is wrong.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GroupKFold
from tqdm import tqdm

from edge_accent.audio.encodings import ULAW
from edge_accent.bundle import Part
from edge_accent.errors import EdgeAccentError
from edge_accent.scoring.acoustic_model import AcousticModel
from edge_accent.scoring.blocks import STEPS_PER_SECOND
from edge_accent.scoring.phones import PHONES
from edge_accent.scoring.prompt.lexicon import Word
from edge_accent.scoring.prompt.phone_features import phone_features
from edge_accent.scoring.prompt.phone_scores import PART, PhoneVectors, with_constant
from edge_accent.scoring.prompt.reading import Alignment, OffPromptError, Reading
from edge_accent.scoring.prompt.segments import Segments
from edge_accent.scoring.sounds import FAULTY_BELOW

from ..heads import head_part
from ..large.assembly import ENCODER
from .channel_augmentation import clean_channel, recode
from .expert_marks import marked_sentences
from .recordings import Blocks, speech_blocks
from .stages import Stages

# Phones that learners of English say in place of each other, and that a telephone keeps apart.
CONFUSIONS = "V W", "V B", "F P", "TH T", "Z JH", "ZH JH", "L R", "N L", "IY IH", "EH AE", "EH EY"
# The small network blurs the rest, and would only learn false alarms from them.
FINE_CONFUSIONS = "DH D", "S SH"
# Only at the start of a word: elsewhere they would teach that every weak final stop is a fault.
VOICING_CONFUSIONS = "P B", "T D", "K G", "S Z", "CH JH"
# The score at each expected fault. Experts pass 96% of phones, so most faults are small.
CALIBRATION = ((0, 0.12, 0.45), (1, FAULTY_BELOW, 0))

_NATIVE_CLIPS = 900
_NATIVE_WEIGHT = 0.3  # enough to learn clean substitutions; more costs agreement with the experts
_MAX_NATIVE_STEPS = 7 * STEPS_PER_SECOND
_SUBSTITUTED_SHARE = 0.04  # of the native phones that have a confusion
_RANDOM_CHANNEL_SHARE, _TELEPHONE_BAND_SHARE = 0.15, 0.25
_FOLDS = 6
_RIDGE_PENALTY = 5  # times the number of dimensions, which have unit variance
_IDENTITY_SHRINKAGE = 0.02
_IDENTITY_TEMPERATURE = 2.0  # a Gaussian classifier is far too sure of itself


@dataclass
class MarkedReading:
    speaker: str
    read: Segments
    posteriors: np.ndarray  # (phones read, labels)
    vectors: np.ndarray  # (phones read, dimensions)
    faults: np.ndarray  # (phones read,) from 0 to 1, or not a number where unmarked
    weight: float = 1.0  # of each of its phones, for the trees


def phone_scores_part(stages: Stages, model: AcousticModel, encoder: Part | None = None) -> Part:
    """On the small network's embedding or, for the large model, on its `encoder`."""
    readings = marked_readings(stages, model, PhoneVectors(encoder), fine=encoder is not None)
    part = fit_phone_scores(list(readings))
    return replace(part, settings={"encoder": ENCODER}) if encoder else part


def marked_readings(
    stages: Stages, model: AcousticModel, vectors: PhoneVectors, fine: bool
) -> Iterator[MarkedReading]:
    random = np.random.default_rng(0)

    def heard(samples: np.ndarray) -> Blocks:
        draw = random.random()
        if draw < _RANDOM_CHANNEL_SHARE:
            samples = stages.channel(samples.astype(np.float32), random)
        elif draw < _RANDOM_CHANNEL_SHARE + _TELEPHONE_BAND_SHARE:
            samples = clean_channel(samples.astype(np.float32))
        return speech_blocks(model, recode(samples, ULAW))

    def marked(speaker: str, alignment: Alignment, faults: np.ndarray) -> MarkedReading:
        outputs, read = alignment.outputs, alignment.phones
        posteriors = read.means(outputs.posteriors[0])
        return MarkedReading(speaker, read, posteriors, vectors(outputs, read), faults)

    sentences = marked_sentences(stages.corpora / "speechocean762", "train")
    for sentence in tqdm(sentences, "experts' marks", mininterval=30):
        alignment = _align(heard(sentence.samples()), sentence.text)
        if alignment and len(alignment.words) == len(sentence.words):
            faults = np.empty(len(alignment.phones.labels))
            for index, word in enumerate(alignment.words):
                marks = sentence.marks(index, [phone.text for phone in word.phones])
                faults[alignment.phones.words == index] = 1 - np.array(marks)
            yield marked(sentence.speaker, alignment, faults)

    short = np.diff(stages.audio.starts) <= _MAX_NATIVE_STEPS
    natives = [c.group == "native" and " " in (c.text or "") for c in stages.clips]
    for index in np.flatnonzero(short & natives)[:_NATIVE_CLIPS].tolist():
        blocks = heard(stages.audio.clip(index))
        if (true := _align(blocks, stages.clips[index].text or "")) is None:
            continue
        said = [bytes(PHONES.index(phone.text) for phone in word.phones) for word in true.words]
        wanted = [bytes(_with_substitutions(word, fine, random)) for word in said]
        # Aligned again, since the path squeezes a phone that is not there.
        changed = _align(blocks, [Word("", (word,) if word else ()) for word in wanted])
        if changed and len(changed.phones.labels) == len(true.phones.labels):
            faults = (changed.phones.labels != true.phones.labels).astype(float)
            yield replace(marked(stages.speakers[index], changed, faults), weight=_NATIVE_WEIGHT)


def fit_phone_scores(readings: list[MarkedReading]) -> Part:
    """Linear models of the vectors first. Trees then learn from their outputs on other speakers."""
    features: dict[int, np.ndarray] = {}
    speakers = [reading.speaker for reading in readings]
    for others, own in GroupKFold(_FOLDS).split(speakers, groups=speakers):
        identity, fault = _linear_models(readings[index] for index in others)
        for index in own:
            reading = readings[index]
            vectors = with_constant(reading.vectors)
            estimates = vectors @ identity, reading.read.own(vectors @ fault)
            features[index] = phone_features(reading.read, reading.posteriors, *estimates)
    inputs = np.concatenate([features[index] for index in range(len(readings))])
    faults = np.concatenate([reading.faults for reading in readings])
    weights = np.concatenate([np.full(len(own.faults), own.weight) for own in readings])
    marked = np.isfinite(faults)
    trees = HistGradientBoostingRegressor(
        learning_rate=0.035,
        max_iter=400,
        max_leaf_nodes=12,
        min_samples_leaf=100,
        max_features=0.1,
        early_stopping=False,
        random_state=0,
    ).fit(inputs[marked], faults[marked], weights[marked])

    identity, fault = _linear_models(readings)
    arrays = {"identity": identity, "fault": fault, "calibration": np.array(CALIBRATION)}
    graph = head_part(trees, [""] * inputs.shape[1], (0, 1)).graph
    return Part(PART, arrays=arrays, graph=graph)


def _align(blocks: Blocks, prompt: str | list[Word]) -> Alignment | None:
    try:
        reading = Reading(prompt)
        for index, outputs in blocks.items():
            reading.add(index, outputs)
        return reading.align()
    except OffPromptError, EdgeAccentError:  # the latter for a text with no known word
        return None


def _with_substitutions(word: bytes, fine: bool, random: np.random.Generator) -> Iterator[int]:
    anywhere = CONFUSIONS + FINE_CONFUSIONS if fine else CONFUSIONS
    at_start = anywhere + VOICING_CONFUSIONS if fine else anywhere
    for place, phone in enumerate(word):
        yield _substituted(phone, anywhere if place else at_start, random)


def _substituted(phone: int, confusions: Iterable[str], random: np.random.Generator) -> int:
    pairs = [pair for pair in map(str.split, confusions) if PHONES[phone] in pair]
    if not pairs or random.random() >= _SUBSTITUTED_SHARE:
        return phone
    first, second = map(PHONES.index, pairs[random.integers(len(pairs))])
    return second if phone == first else first


def _linear_models(readings: Iterable[MarkedReading]) -> tuple[np.ndarray, np.ndarray]:
    """The arrays `identity`, a linear discriminant, and `fault`, a ridge for each phone."""
    columns = zip(*((r.vectors, r.read.labels, r.faults) for r in readings), strict=True)
    vectors, labels, faults = map(np.concatenate, columns)
    centre, deviation = vectors.mean(axis=0), vectors.std(axis=0) + 1e-6
    vectors = (vectors - centre) / deviation
    dimensions = vectors.shape[1]
    unit = np.eye(dimensions, dtype=np.float32)

    means, scatter = np.zeros((len(PHONES), dimensions)), np.zeros_like(unit)
    fault = np.zeros((1 + dimensions, len(PHONES)))
    for phone in np.unique(labels[faults == 0]):
        own = (labels == phone) & np.isfinite(faults)
        means[phone] = vectors[own & (faults == 0)].mean(axis=0)
        mean = vectors[own].mean(axis=0)
        centred = vectors[own] - mean
        gram = centred.T @ centred
        scatter += gram
        slopes = np.linalg.solve(gram + _RIDGE_PENALTY * dimensions * unit, faults[own] @ centred)
        fault[:, phone] = np.r_[faults[own].mean() - mean @ slopes, slopes]
    slopes = np.linalg.solve(scatter / len(vectors) + _IDENTITY_SHRINKAGE * unit, means.T)
    identity = np.vstack((-0.5 * (means.T * slopes).sum(axis=0), slopes)) / _IDENTITY_TEMPERATURE

    def on_raw_vectors(weights: np.ndarray) -> np.ndarray:
        slopes = weights[1:] / deviation[:, None]
        return np.vstack((weights[0] - centre @ slopes, slopes)).astype(np.float32)

    return on_raw_vectors(identity), on_raw_vectors(fault)
