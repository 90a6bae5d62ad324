"""`edge-accent evaluate`: how well a model agrees with a table's ratings."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edge_accent.atomic import replacing
from edge_accent.errors import EdgeAccentError
from edge_accent.model import Model
from edge_accent.parallel import Workers

from ..evaluation.accuracy import Scored
from ..evaluation.agreement import agreement
from ..evaluation.page import DOCTYPE, as_html
from ..evaluation.predictions import Prediction, predict
from ..evaluation.summary import (
    Evaluation,
    Section,
    accuracy_section,
    agreement_section,
    as_text,
    evaluate,
)
from ..ratings.memory import unseen
from ..ratings.splits import with_splits
from ..ratings.table import TEST, Response, Table, by_participant
from ..training.options import Options
from ..training.passes import BaseModel
from .shared import add_shared_arguments, check_output, load_table, print_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_shared_arguments(parser)
    parser.add_argument("--model", metavar="M", help="a model bundle (default: the bundled one)")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a report")
    parser.add_argument(
        "--all", action="store_true", help="include the training set, which flatters the model"
    )
    parser.add_argument(
        "--experiments",
        action="store_true",
        help="run the paper's experiments on the table instead",
    )


def run(arguments: argparse.Namespace) -> int:
    options = Options(seed=arguments.seed, workers=Workers(arguments.jobs, arguments.scheduler))
    if arguments.report:
        check_output(arguments.report, DOCTYPE.encode(), "an earlier report")
    model, table = BaseModel.at(arguments.model), load_table(arguments)
    if arguments.experiments:
        return _experiment(arguments, model, table, options)

    responses, notes = _choose(table.responses, model, arguments.all)
    notes += _scale_notes(responses, Model(arguments.model).scale)
    predictions = predict(model, responses, options.workers)
    heading = f"The model {model.id} on {arguments.ratings.name}."
    evaluation = evaluate(model.id, predictions, [heading, *table.notes, *notes])
    sections = [accuracy_section(evaluation), agreement_section(evaluation.rater_agreement)]
    if arguments.report:
        _write(arguments.report, _report(evaluation, predictions, sections))
    facts = asdict(evaluation) | {"responses": [_row(prediction) for prediction in predictions]}
    return _print(arguments.format, facts, evaluation.notes, sections)


def _choose(
    responses: list[Response], model: BaseModel, everything: bool
) -> tuple[list[Response], list[str]]:
    """The responses that can give an honest figure, and what to say about the choice."""
    fresh = unseen(responses, model.bundle)
    seen = len(by_participant(responses)) - len(by_participant(fresh))
    if everything:
        flattered = f"The model was trained on {seen} of these participants, which flatters it."
        return responses, [flattered] * bool(seen)
    notes = [f"Participants that the model was trained on, left out: {seen}."] * bool(seen)
    if any(response.split == TEST for response in responses):
        fresh = [response for response in fresh if response.split == TEST]
        notes.append("Only the table's test set is used.")
    if not fresh:
        raise EdgeAccentError(
            "the model was trained on all these participants, so the figures would flatter it; "
            "evaluate on other people's recordings, or give --all"
        )
    return fresh, notes


def _scale_notes(responses: Sequence[Response], scale: tuple[float, float]) -> list[str]:
    outside = sum(not scale[0] <= response.rating <= scale[1] for response in responses)
    note = (
        f"Responses rated outside the model's scale of {scale[0]:g} to {scale[1]:g}: {outside}. "
        "If the scales differ, only the correlations mean anything."
    )
    return [note] * bool(outside)


def _row(prediction: Prediction) -> dict[str, Any]:
    response, result = prediction.response, prediction.result
    return {
        **{key: getattr(response, key) for key in ("row", "audio", "channel", "participant")},
        "rating": round(response.rating, 4),
        **{key: getattr(result, key) for key in ("status", "score", "interval", "speech_s")},
    }


def _report(evaluation: Evaluation, predictions: list[Prediction], sections: list[Section]) -> str:
    from ..evaluation.plots import accuracy_plots  # matplotlib is slow to import

    overall = evaluation.overall
    headlines = {
        "r per response": (overall.response_r, ".2f"),
        "r per participant": (overall.participant_r, ".2f"),
        "Mean absolute error": (overall.mean_absolute_error, ".2f"),
        "Inside the 90% interval": (overall.interval_coverage, ".0%"),
    }
    sections = [*accuracy_plots(Scored.of(predictions)), *sections]
    return as_html("How the model agrees with raters", evaluation.notes, headlines, sections)


def _experiment(
    arguments: argparse.Namespace, model: BaseModel, table: Table, options: Options
) -> int:
    from ..evaluation.experiment_sections import experiment_sections  # and so is scikit-learn
    from ..evaluation.experiments import run_experiments

    found = run_experiments(model, with_splits(table.responses, options.seed), options)
    raters = agreement(table.responses)
    notes = [f"On {arguments.ratings.name}, with the phone network of {model.id}.", *table.notes]
    sections = [*experiment_sections(found), agreement_section(raters)]
    if arguments.report:
        from ..evaluation.plots import add_experiment_plots

        add_experiment_plots(sections, found)
        _write(arguments.report, as_html("The paper's experiments", notes, {}, sections))
    facts = {"model": model.id, "notes": notes, **asdict(found), "rater_agreement": asdict(raters)}
    return _print(arguments.format, facts, notes, sections)


def _write(path: Path, page: str) -> None:
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def _print(form: str, facts: dict[str, Any], notes: list[str], sections: list[Section]) -> int:
    print_text(json.dumps(facts, indent=1) if form == "json" else as_text(notes, sections))
    return 0
