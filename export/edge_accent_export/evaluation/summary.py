"""An evaluation, and its layout as sections that text and HTML both show."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from edge_accent.formats import printable

from .accuracy import Accuracy, accuracy, accuracy_by_sex
from .agreement import FEWEST_SHARED, Agreement, agreement
from .predictions import Prediction

_FEW_PARTICIPANTS = 30


@dataclass
class Evaluation:
    model: str
    notes: list[str]
    overall: Accuracy
    by_sex: dict[str, Accuracy]
    rater_agreement: Agreement


@dataclass
class Section:
    title: str
    explanation: str = ""
    rows: list[list[str]] = field(default_factory=list)  # a table, whose first row is its header
    figures: dict[str, str] = field(default_factory=dict)  # SVG by caption, for HTML alone


def evaluate(model_id: str, predictions: Sequence[Prediction], notes: Sequence[str]) -> Evaluation:
    overall = accuracy(predictions)
    if overall.participants < _FEW_PARTICIPANTS:
        notes = [*notes, f"With under {_FEW_PARTICIPANTS} participants, every figure is rough."]
    if overall.response_r.low is not None and overall.response_r.low <= 0:
        notes = [*notes, "These figures do not show that the scores follow the ratings at all."]
    raters = agreement([prediction.response for prediction in predictions])
    return Evaluation(model_id, list(notes), overall, accuracy_by_sex(predictions), raters)


def accuracy_section(evaluation: Evaluation) -> Section:
    columns = [("all", evaluation.overall), *evaluation.by_sex.items()]
    statuses = list(evaluation.overall.unscored)
    cells = [[name, *_accuracy_cells(own, statuses).values()] for name, own in columns]
    labels = ["", *_accuracy_cells(evaluation.overall, statuses)]
    return Section(
        "Scores against ratings",
        "A response's rating is the mean of its raters'. "
        "In brackets are 95% intervals, from resampling participants.",
        [list(row) for row in zip(labels, *cells, strict=True)],
    )


def _accuracy_cells(own: Accuracy, statuses: Sequence[str]) -> dict[str, str]:
    return {
        "Participants": str(own.participants),
        "Responses scored": f"{own.scored} of {own.responses}",
        **{f"Unscored: {status}": str(own.unscored.get(status, 0)) for status in statuses},
        "r per response": f"{own.response_r:.3f}",
        "r per participant": f"{own.participant_r:.3f}",
        "Mean absolute error": f"{own.mean_absolute_error:.2f}",
        "Root mean square error": f"{own.root_mean_square_error:.2f}",
        "Score less rating": f"{own.bias:+.2f}",
        "Inside the 90% interval": f"{own.interval_coverage:.0%}",
        "Width of that interval": f"{own.interval_width:.2f}",
    }


def agreement_section(raters: Agreement) -> Section:
    title = "Raters against each other"
    if not raters.responses:
        return Section(title, "No response has two ratings, so agreement cannot be measured.")
    pairs = f"Mean over pairs of raters who share over {FEWEST_SHARED - 1} responses"
    return Section(
        title,
        "These compare one rater with another. A mean of several is easier to match.",
        [
            ["Method", "r", "From"],
            [pairs, number(raters.pairwise_r), f"{raters.pairs} pairs"],
            [
                "Two ratings of each response, drawn at random",
                number(raters.random_split_r),
                f"{raters.responses} responses",
            ],
        ],
    )


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def as_text(notes: Sequence[str], sections: Sequence[Section]) -> str:
    lines = list(notes)
    for section in (section for section in sections if section.rows or not section.figures):
        lines += ["", section.title, section.explanation]
        widths = [max(map(len, column)) for column in zip(*section.rows, strict=True)]
        lines += ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in section.rows]
    return "\n".join(map(printable, lines))
