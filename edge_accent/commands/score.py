"""`edge-accent score`: recordings in, one result per channel out."""

import argparse
import sys
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

from ..audio.encodings import encoding_named
from ..audio.files import STDIN, RawFormat
from ..errors import EdgeAccentError
from ..formats import FORMATS
from ..model import Model
from ..parallel import Workers, add_worker_arguments
from ..recordings import find_recordings
from ..results import Result, Status

EXAMPLE = Path(__file__).parents[1] / "models" / "synthetic-speech.wav"
_MOST_FILES_PER_TASK = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="file, folder, or - for stdin")
    parser.add_argument("--example", action="store_true", help="score a clip of synthetic speech")
    parser.add_argument("--format", choices=FORMATS, help="default: table on a terminal, or jsonl")
    parser.add_argument("--model", metavar="M", help="a model bundle (default: the bundled one)")
    parser.add_argument("--prompt", metavar="TEXT", help="the text that was read aloud")
    add_worker_arguments(parser)
    raw = parser.add_argument_group("audio without a header")
    raw.add_argument("--encoding", metavar="E", help="ulaw, alaw, u8, s8, s16le, s16be or gsm")
    raw.add_argument("--rate", type=int, metavar="HZ", help="default 8000")
    raw.add_argument("--channels", type=int, default=1, metavar="N", help="default 1")


def run(arguments: argparse.Namespace) -> int:
    paths = list(find_recordings([EXAMPLE] * arguments.example + arguments.paths))
    if not paths:
        raise EdgeAccentError("name a file or a folder, or - for standard input")
    if arguments.encoding and arguments.encoding.lower() != "gsm":
        encoding_named(arguments.encoding)
    results = _score(paths, arguments)

    output = FORMATS[arguments.format or ("table" if sys.stdout.isatty() else "jsonl")]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    write = partial(print, flush=True)
    if len(paths) > 1 and sys.stderr.isatty():
        from tqdm import tqdm

        results, write = _with_progress(results, len(paths)), tqdm.write  # type: ignore[assignment]
    if output.header:
        write(output.header)
    unreadable = False
    for result in results:
        write(output.row(result))
        unreadable |= result.status is Status.UNREADABLE
    return int(unreadable)


def _score(paths: list[str], arguments: argparse.Namespace) -> Iterator[Result]:
    raw = RawFormat(arguments.encoding, arguments.rate, arguments.channels)
    workers = Workers(arguments.jobs, arguments.scheduler)
    model = Model(arguments.model)  # here too, so that a bad bundle is refused before any output
    if workers.in_process or STDIN in paths:
        return model.score_files(paths, prompt=arguments.prompt, raw=raw)
    size = max(1, min(_MOST_FILES_PER_TASK, len(paths) // (8 * workers.jobs)))
    work = partial(_score_task, arguments.model, model.id, arguments.prompt, raw)
    tasks = (paths[start : start + size] for start in range(0, len(paths), size))
    return (result for results in workers.map(work, tasks) for result in results)


def _score_task(
    path: str | None, model_id: str, prompt: str | None, raw: RawFormat, paths: list[str]
) -> list[Result]:
    return list(_worker_model(path, model_id).score_files(paths, prompt=prompt, raw=raw))


@lru_cache(maxsize=1)
def _worker_model(path: str | None, model_id: str) -> Model:
    # The id is in the key because a cluster's worker outlives the file at `path`.
    model = Model(path)
    if model.id != model_id:
        raise EdgeAccentError(f"a worker has model {model.id}, not {model_id}")
    return model


def _with_progress(results: Iterator[Result], files: int) -> Iterator[Result]:
    from tqdm import tqdm

    source = None
    with tqdm(total=files, unit="file", leave=False) as bar:
        for result in results:
            bar.update(result.source != source)
            source = result.source
            yield result
