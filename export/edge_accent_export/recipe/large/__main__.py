"""`python -m edge_accent_export.recipe.large`: refit the heads of the large model."""

import argparse
from pathlib import Path

from ...large.assembly import HEADS, download
from ...packing import write_bundle
from ..continued_training import ContinuedStages
from ..stages import Stages
from .assembly import REPOSITORY, REVISION, assemble


def main() -> None:
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument("corpora", type=Path, help="as for the bundled model's recipe")
    parser.add_argument("cache", type=Path, help="that recipe's, whose labels are used again")
    parser.add_argument("--out", type=Path, default=HEADS)
    parser.add_argument("--from-bundled", action="store_true", help="if that recipe had it")
    options = parser.parse_args()
    kind = ContinuedStages if options.from_bundled else Stages
    heads = assemble(kind(options.corpora, options.cache), download(REPOSITORY, REVISION))
    print(write_bundle(heads, options.out))


if __name__ == "__main__":
    main()
