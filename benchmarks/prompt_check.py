"""How often a reading is refused as `off_prompt`, with its own text and with another's."""

import argparse
import random
from pathlib import Path

from edge_accent import Model, Status
from edge_accent_export.recipe.corpora import list_clips

from .tables import print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    clips, model, rows = list_clips(parser.parse_args().corpora), Model(), []
    model.engine(prompted=True).scorer.min_speech_s = 0.3  # as a model of short sentences has
    for corpus in "librispeech", "common-voice", "speechocean762":
        chosen = [clip for clip in clips if clip.corpus == corpus and clip.text][:400]
        texts, row = [clip.text for clip in chosen], [corpus]
        for prompts in texts, random.Random(0).sample(texts, len(texts)):
            pairs = zip(chosen, prompts, strict=True)
            statuses = [model.score_file(clip.path, prompt=text)[0].status for clip, text in pairs]
            row.append(f"{statuses.count(Status.OFF_PROMPT) / len(statuses):.1%}")
        rows.append(row)
    print_table(["400 sentences of", "own text refused", "another text refused"], rows)


if __name__ == "__main__":
    main()
