"""`python -m edge_accent_export.recipe`: rebuild the bundled model and its dictionary."""

import argparse
from dataclasses import replace
from pathlib import Path

from edge_accent.bundle import BUNDLED_MODEL
from edge_accent.scoring.prompt.lexicon import DICTIONARY

from ..packing import write_bundle
from .assembly import assemble
from .continued_training import SCHEDULE, ContinuedStages
from .corpora import FOLDERS
from .dictionary import write_dictionary
from .optimisation import Schedule
from .stages import Stages


def main() -> None:
    parser = argparse.ArgumentParser("python -m edge_accent_export.recipe", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of corpora; see the model card")
    parser.add_argument("cache", type=Path, help="a folder for what is kept between runs (5 GB)")
    parser.add_argument("--out", type=Path, default=BUNDLED_MODEL)
    parser.add_argument("--steps", type=int, help="of the network's training")
    parser.add_argument("--jobs", type=int, default=2, help="processes for the teacher")
    parser.add_argument(
        "--from-bundled", action="store_true", help="train the bundled phone network further"
    )
    options = parser.parse_args()
    for folder in FOLDERS:
        if not (options.corpora / folder).is_dir():
            parser.error(f"{options.corpora} has no folder {folder}; see the model card")

    kind, schedule = (ContinuedStages, SCHEDULE) if options.from_bundled else (Stages, Schedule())
    schedule = replace(schedule, steps=options.steps or schedule.steps)
    stages = kind(options.corpora, options.cache, schedule, options.jobs)
    print(write_bundle(assemble(stages), options.out))
    write_dictionary(options.out.with_name(DICTIONARY.name))


if __name__ == "__main__":
    main()
