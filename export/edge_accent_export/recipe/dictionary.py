"""Packs the CMU Pronouncing Dictionary, as pocketsphinx distributes it, for the runtime."""

import gzip
from collections import defaultdict
from pathlib import Path

from pocketsphinx import get_model_path

from edge_accent.scoring.phones import PHONES
from edge_accent.scoring.prompt.lexicon import FIRST_PHONE_CHARACTER


def write_dictionary(path: Path) -> None:
    entries = defaultdict(list)
    source = Path(get_model_path("en-us/cmudict-en-us.dict"))
    for word, *phones in map(str.split, source.read_text(encoding="utf-8").splitlines()):
        coded = "".join(chr(FIRST_PHONE_CHARACTER + PHONES.index(phone)) for phone in phones)
        entries[word.partition("(")[0]].append(coded)
    lines = sorted("\t".join((word, *coded)) + "\n" for word, coded in entries.items())
    path.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
