"""Features of each response from measures that never heard its participant.

Features of recordings that a GMM was fitted to are too good, and a head fitted to them fails on
new speakers: the overfitting of the paper's Figure 2.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from edge_accent.errors import EdgeAccentError

from ..ratings.splits import rating_groups, stratify
from ..ratings.table import DEVELOPMENT, Response
from .backgrounds import gmm_keys, train_backgrounds
from .extraction import Features, extract
from .measures import PREFIX, SEXES, gmm_parts, reference_parts, unfitted_parts
from .options import GMM_INPUTS, Options
from .passes import ModelFile, Parts
from .phone_fit import PhoneFit
from .sufficient_statistics import ALIGNED, LIVE, Cell, gather_statistics

TRAINING_FOLDS = frozenset(range(4))
DEVELOPMENT_FOLD = 4
ALL_FOLDS = TRAINING_FOLDS | {DEVELOPMENT_FOLD}
MIN_READINGS_PER_FOLD = 5
# A call is far longer than what raters hear. Raw likelihoods move by up to two standard deviations
# as the cepstral normalisation settles, and a call's pauses are mostly the other party's turns.
_DRIFTING = ("likelihood", "margin", "iw_")
# With few ratings the other measures, GMMs included, add more noise than evidence.
RESPONSES_FOR_EVERY_MEASURE = 100
_STRONG_KINDS = ("phone_statistics", "phone_variation", "pace", "fluency", "encoder")


@dataclass
class CrossFit:
    ratings: np.ndarray
    folds: np.ndarray
    trial: Features  # from measures fitted to the training set alone: for making choices
    final: Features  # from measures fitted to the development set too: for the final heads
    excerpts: Features  # like `final`
    parts: Parts  # fitted to everything
    views: list[bool]

    @property
    def development(self) -> np.ndarray:
        return self.folds == DEVELOPMENT_FOLD

    def candidates(self, view: bool) -> list[str]:
        """The features that a head may use with a prompt, or without."""
        barred = ("brevity",) if view else ("brevity", *_DRIFTING)
        plenty = len(self.ratings) >= RESPONSES_FOR_EVERY_MEASURE
        return [
            f"{part}.{feature}"
            for part, _, feature in (name.partition(".") for name in self.final.names)
            if (view or not self.parts[part].settings.get("aligned"))
            and (plenty or self.parts[part].kind in _STRONG_KINDS)
            and not feature.rpartition(".")[2].startswith(barred)
        ]


def cross_fit(base: ModelFile, responses: Sequence[Response], options: Options) -> CrossFit:
    """`responses` are the training and development sets."""
    training = [response for response in responses if response.split != DEVELOPMENT]
    assigned = stratify(training, sorted(TRAINING_FOLDS), options.seed)
    folds = np.array([assigned.get(r.participant, DEVELOPMENT_FOLD) for r in responses])
    ratings, groups = np.array([r.rating for r in responses]), rating_groups(responses)
    sexes = sexes_of(responses) if options.by_sex else [None] * len(responses)
    cells = list(map(Cell, folds.tolist(), groups.tolist(), sexes, strict=True))

    keys = [
        k for name in GMM_INPUTS[options.gmms] for k in gmm_keys(name, [options.gmm_size(name)])
    ]
    backgrounds = train_backgrounds(base, responses, keys, options)
    gathered = gather_statistics(base, responses, cells, backgrounds, options)
    if np.bincount(folds, gathered.speech_s() > 0, len(ALL_FOLDS)).min() == 0:
        raise EdgeAccentError("too few agents' recordings hold speech to train a full model")
    readings = np.bincount(folds, gathered.speech_s(ALIGNED) > 0)
    views = [LIVE, ALIGNED] if readings.min() >= MIN_READINGS_PER_FOLD else [LIVE]
    development = folds == DEVELOPMENT_FOLD
    phone_fits = [
        PhoneFit(gathered, v, of, ratings, groups) for v, of in gathered.embeddings if v in views
    ]
    penalties = {fit: fit.choose_penalty(~development, development) for fit in phone_fits}

    @cache
    def fitted_to(chosen: frozenset[int]) -> Parts:
        rows = np.isin(folds, list(chosen))
        return (
            gmm_parts(gathered, backgrounds, chosen, options.by_sex)
            | reference_parts(gathered, chosen, views)
            | {fit.name: fit.part(rows, penalty) for fit, penalty in penalties.items()}
        )

    fixed = unfitted_parts(views) | _borrowed_parts(base, views)

    def parts_for(fold: int) -> Parts:
        stages = {"trial:": TRAINING_FOLDS - {fold}, "final:": ALL_FOLDS - {fold}}
        return fixed | {
            s + n: p for s, chosen in stages.items() for n, p in fitted_to(chosen).items()
        }

    # All are fitted now, so that the ridge's memory is free again before the workers start.
    by_fold = {fold: parts_for(fold) for fold in ALL_FOLDS}
    whole, excerpts = extract(base, responses, by_fold.__getitem__, options, folds.tolist())
    return CrossFit(
        ratings,
        folds,
        trial=whole.renamed("trial:", drop="final:"),
        final=whole.renamed("final:", drop="trial:"),
        excerpts=excerpts.renamed("final:", drop="trial:"),
        parts=fixed | fitted_to(ALL_FOLDS),
        views=views,
    )


def sexes_of(responses: Sequence[Response]) -> list[str | None]:
    sexes = [response.sex if response.sex in SEXES else None for response in responses]
    if not set(SEXES) <= set(sexes):
        raise EdgeAccentError("--by-sex needs a `sex` column with both female and male speakers")
    return sexes


def _borrowed_parts(base: ModelFile, views: Sequence[bool]) -> Parts:
    """The measures behind the bundled heads bring what they learnt from many more voices."""
    parts = base.bundle.parts
    heads = [part for part in parts.values() if part.kind == "head"]
    names = (feature.partition(".")[0] for head in heads for feature in head.settings["features"])
    return {
        name: parts[name]
        for name in names
        if not name.startswith(PREFIX) and parts[name].settings.get("aligned", False) in views
    }
