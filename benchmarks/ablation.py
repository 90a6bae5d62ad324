"""What each family of features adds to the bundled model, and how often its interval is right.

Needs the recipe's extra, corpora and cache.
"""

import argparse
from pathlib import Path

import numpy as np

from edge_accent.bundle import Part
from edge_accent.scoring.acoustic_model import AcousticModel
from edge_accent.scoring.heads import half_width
from edge_accent.scoring.measure_set import MeasureSet
from edge_accent_export.inference import infer
from edge_accent_export.recipe import assembly, calibration
from edge_accent_export.recipe.accent_labels import GROUPS
from edge_accent_export.recipe.calibration import Families
from edge_accent_export.recipe.continued_training import ContinuedStages
from edge_accent_export.recipe.stages import Stages
from edge_accent_export.recipe.trials import Trials

from .accuracy import FIGURES
from .archive import Archive
from .tables import print_table

GMMS, PHONE_STATISTICS = assembly.FAMILIES
DESIGNS = {
    "The GMMs of class `ip` alone": [[name for name in GMMS if name.startswith("ip.")]],
    "The GMMs, four classes": [GMMS],
    "The per-phone statistics": [PHONE_STATISTICS],
    "Both": assembly.FAMILIES,
}
SPEECH_S = (2, 4), (4, 10), (10, 60)


def archive_features(archive: Archive, parts: dict[str, Part], names: list[str]) -> np.ndarray:
    model = AcousticModel(parts["listener"], with_cepstra=False)
    used = [name.partition(".")[0] for name in names]
    measures = MeasureSet({part: parts[part] for part in used})
    totals = [
        sum(measures.sums(outputs).sum(axis=0) for _, outputs in infer(model, [samples]))
        for samples in archive.recordings
    ]
    return measures.features(np.array(totals))


def design_row(trials: Trials, archive: Archive, features: np.ndarray, families: Families) -> list:
    names = trials.names.tolist()
    inputs = features[:, [names.index(name) for name in calibration.feature_names(families)]]
    scores = calibration.fit_score(trials, families)(inputs)
    strengths = calibration.fit_strength(trials, families)(inputs)[:, 0].clip(0, 1)
    unseen = calibration.cross_validated_scores(trials, families)
    return [*archive.figures(scores, strengths), np.corrcoef(unseen, trials.level)[0, 1]]


def coverage_rows(trials: Trials) -> list[list[str]]:
    """The interval has eight parameters, fitted on these same cross-validated errors."""
    scores = calibration.cross_validated_scores(trials, assembly.FAMILIES)
    spread = calibration.score_head(trials, assembly.FAMILIES).arrays["spread"]
    covered = np.abs(scores - trials.level) <= half_width(spread, scores, trials.speech_s)

    def cell(rows: np.ndarray) -> str:
        share = np.average(covered[rows], weights=trials.weights()[rows])
        return f"{share:.0%} of {len(set(trials.speakers[rows]))}"

    durations = [(low <= trials.speech_s) & (trials.speech_s < high) for low, high in SPEECH_S]
    return [
        [name, *(cell(within & (trials.group == group)) for within in durations)]
        for group, name in enumerate(GROUPS)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "archive", "corpora", "cache":
        parser.add_argument(name, type=Path)
    parser.add_argument("--from-bundled", action="store_true", help="if the recipe had it")
    options = parser.parse_args()
    kind = ContinuedStages if options.from_bundled else Stages
    archive, stages = Archive(options.archive), kind(options.corpora, options.cache)
    parts, trials, _ = assembly.fit_measures(stages)
    features = archive_features(archive, parts, trials.names.tolist())
    rows = [[name, *design_row(trials, archive, features, used)] for name, used in DESIGNS.items()]
    print_table(["features", *FIGURES, "held-out r"], rows)
    durations = [f"{low} to {high} s" for low, high in SPEECH_S]
    print_table(["covers the model-labelled level", *durations], coverage_rows(trials))


if __name__ == "__main__":
    main()
