"""Results as lines of text: JSON, CSV or a table."""

import csv
import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .results import RESULT_KEYS, Result


def csv_line(cells: Iterable[object]) -> str:
    """A row, without its line end, in which no text can become a spreadsheet formula."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if isinstance(cell, str) and _starts_formula(cell) else cell for cell in cells
    )
    return line.getvalue().removesuffix("\r\n")


def _starts_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@")) and text != "-"


def printable(text: str) -> str:
    """Text with its control characters escaped, so that it cannot steer a terminal or a log."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _csv_row(result: Result) -> str:
    fields = result.to_dict()
    fields["low"], fields["high"] = result.interval or (None, None)
    return csv_line(fields[column] for column in _CSV_COLUMNS)


def _table_row(result: Result) -> str:
    numbers = ("-", "-", "-")
    if result.interval:
        low, high = result.interval
        numbers = (f"{result.score:.2f}", f"{low:.1f} to {high:.1f}", f"{result.strength:.2f}")
    place = [result.source, result.call, None if result.leg is None else f"[{result.leg}]"]
    label = " ".join(filter(None, place)) + (f": {result.detail}" if result.detail else "")
    times = f"{result.speech_s:.1f}", f"{result.audio_s:.1f}"
    rows = [_TABLE.format(*numbers, *times, result.status, printable(label))]
    for word in result.words or ():
        span = "skipped" if word.start_s is None else f"{word.start_s:.2f}-{word.end_s:.2f} s"
        score = "" if word.score is None else f"{word.score:.2f}"
        rows.append(f"{span:>22}  {score:>4}  {printable(word.text)}")
    return "\n".join(rows)


_CSV_COLUMNS = [c for key in RESULT_KEYS for c in (("low", "high") if key == "interval" else [key])]
_TABLE = "{:>5}  {:<12}  {:>8}  {:>8}  {:>7}  {:<17}  {}"


@dataclass(frozen=True)
class Format:
    header: str | None
    row: Callable[[Result], str]


FORMATS = {
    "table": Format(
        _TABLE.format(
            *("score", "90% interval", "strength", "speech s", "audio s", "status", "source [leg]")
        ),
        _table_row,
    ),
    "jsonl": Format(None, Result.to_json),
    "csv": Format(csv_line(_CSV_COLUMNS), _csv_row),
}
