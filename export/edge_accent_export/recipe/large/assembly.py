"""Puts together what the package ships of the large model."""

from dataclasses import replace
from pathlib import Path

from edge_accent.bundle import Bundle, Part, read_bundle
from edge_accent.scoring.acoustic_model import AcousticModel
from edge_accent.scoring.measure_set import MeasureSet
from edge_accent.scoring.measures.encoder import NETWORK, EncoderNetwork
from edge_accent.scoring.phones import CLASSES

from ...large.assembly import ENCODER, sha256
from ...large.whisper import whisper_part
from ..assembly import MIN_SPEECH_S
from ..calibration import score_head, strength_head
from ..measures import AXES, LEVELS
from ..phone_scores import phone_scores_part
from ..stages import Stages
from ..trials import Trials
from .evidence import Evidence, gather_evidence
from .measure import encoder_part
from .trials import run_trials

REPOSITORY, REVISION = "openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d"
LAYERS = 8, 9, 10  # phone scores use the first, the GMMs the last, and the ridge all

RIDGE_FEATURES = [f"{ENCODER}.{axis}" for axis in AXES]
GMM_FEATURES = [f"{ENCODER}.{name}.posterior{level}" for name in CLASSES for level in LEVELS]
FAMILIES = [RIDGE_FEATURES, RIDGE_FEATURES, GMM_FEATURES]  # the ridge tells origin better


def fit_encoder(stages: Stages, model: AcousticModel, checkpoint: Path) -> tuple[Part, Trials]:
    network = whisper_part(checkpoint, LAYERS)
    evidence = stages.cached(
        "large-evidence", lambda: vars(gather_evidence(stages, model, EncoderNetwork(network)))
    )
    encoder = encoder_part(stages, Evidence(**evidence), network)
    sampled = MeasureSet({ENCODER: encoder})
    trials = stages.cached("large-trials", lambda: vars(run_trials(stages, model, sampled)))
    return encoder, Trials(**trials)


def assemble(stages: Stages, checkpoint: Path) -> Bundle:
    model = AcousticModel(read_bundle().parts["listener"], with_cepstra=False)
    encoder, trials = fit_encoder(stages, model, checkpoint)
    network = encoder.parts[NETWORK]
    without_weights = {NETWORK: Part(network.kind, network.settings)}
    parts = {
        ENCODER: replace(encoder, parts=encoder.parts | without_weights),
        "score": score_head(trials, FAMILIES, both_orders=True),
        "strength": strength_head(trials, FAMILIES),
        "phone_scores": phone_scores_part(stages, model, encoder),
    }
    provenance = {
        "encoder": {"repository": REPOSITORY, "revision": REVISION, "sha256": sha256(checkpoint)},
        "labels": f"model-labelled, by {stages.teacher} and speakers' self-reported accents",
    }
    return Bundle("heads", MIN_SPEECH_S, parts, provenance)
