"""`python -m edge_accent_export.recipe`: rebuild the bundled model and its dictionary."""

import argparse
from pathlib import Path

from edge_accent.bundle import BUNDLED_MODEL
from edge_accent.scoring.prompt.lexicon import DICTIONARY

from ..packing import write_bundle
from .assembly import assemble, fit_measures
from .dictionary import write_dictionary
from .stages import STEPS, Stages


def main() -> None:
    parser = argparse.ArgumentParser("python -m edge_accent_export.recipe", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of corpora; see docs/recipe.md")
    parser.add_argument("cache", type=Path, help="a folder for what is kept between runs (6 GB)")
    parser.add_argument("--music", type=Path, default=Path("/usr/share/asterisk/moh"))
    parser.add_argument("--out", type=Path, default=BUNDLED_MODEL)
    parser.add_argument("--steps", type=int, default=STEPS, help="of the network's training")
    parser.add_argument("--jobs", type=int, default=2, help="processes for the teacher")
    options = parser.parse_args()
    if len(list(options.music.glob("*.wav"))) < 2:
        parser.error(f"{options.music} needs two or more WAV files of hold music")

    stages = Stages(options.corpora, options.music, options.cache, options.steps, options.jobs)
    print(write_bundle(assemble(*fit_measures(stages)), options.out))
    write_dictionary(options.out.with_name(DICTIONARY.name))


if __name__ == "__main__":
    main()
