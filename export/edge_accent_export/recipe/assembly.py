"""Puts the bundled model together."""

from edge_accent.bundle import Bundle, Part
from edge_accent.scoring.listener import Listener
from edge_accent.scoring.phones import CLASSES
from edge_accent.scoring.scorer import MeasureSet

from . import teacher
from .calibration import Trials, run_trials, score_head, strength_head
from .measures import (
    ACCENT_OUTPUTS,
    LEVELS,
    Evidence,
    accent_part,
    gather_evidence,
    gmm_parts,
    listener_part,
)
from .stages import Stages

MIN_SPEECH_S = 2.0

GMM_FEATURES = [f"{name}.posterior{level}" for name in CLASSES for level in LEVELS]
ACCENT_FEATURES = [f"accent.{output}" for output in ACCENT_OUTPUTS]
SCORE_FEATURES = [*ACCENT_FEATURES, "pace.clarity", *GMM_FEATURES]
STRENGTH_FEATURES = ["accent.foreign"]
READING_FEATURES = ["read_pace.phones_per_second", "read_pace.clarity"]


def fit_measures(stages: Stages) -> tuple[dict[str, Part], Trials, Trials]:
    """Every part but the heads, and its trials without and with a prompt."""
    parts = {"listener": listener_part(stages)}
    listener = Listener(parts["listener"])
    evidence = Evidence(**stages.kept("evidence", lambda: vars(gather_evidence(stages, listener))))
    live = gmm_parts(evidence) | {"accent": accent_part(stages, evidence), "pace": Part("pace")}
    aligned = {"read_pace": Part("pace", {"aligned": True})}
    free = run_trials(stages, listener, MeasureSet(live))
    prompted = run_trials(stages, listener, MeasureSet(live), MeasureSet(aligned))
    return parts | live | aligned, free, prompted


def assemble(measures: dict[str, Part], free: Trials, prompted: Trials) -> Bundle:
    heads = {
        "score": score_head(free, SCORE_FEATURES),
        "strength": strength_head(free, STRENGTH_FEATURES),
        "prompted_strength": strength_head(prompted, STRENGTH_FEATURES + READING_FEATURES),
    }
    heads["strength"].settings["sounds"] = "accent.sound"
    provenance = {
        "corpora": ["LibriSpeech", "Common Voice", "speechocean762 (train)", "alphanumeric"],
        "labels": f"model-labelled, by {teacher.NAME} and speakers' self-reported accents",
    }
    return Bundle("default", MIN_SPEECH_S, measures | heads, provenance)
