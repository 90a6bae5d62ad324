"""`edge-accent train`: a ratings table in, a model bundle out."""

import argparse
import json
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from edge_accent.bundle import MANIFEST
from edge_accent.parallel import Workers

from ..evaluation.predictions import predict
from ..evaluation.summary import accuracy_section, agreement_section, as_text, evaluate
from ..gmm import COMPONENTS
from ..packing import write_bundle
from ..ratings.memory import unseen
from ..ratings.splits import with_splits
from ..ratings.table import DEVELOPMENT, TEST, TRAIN
from ..training.options import METHODS, REGRESSORS, Options
from ..training.passes import BaseModel
from ..training.trainer import train
from .shared import add_shared_arguments, check_output, load_table, print_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="file to write")
    add_shared_arguments(parser)
    model = parser.add_argument_group("the model")
    model.add_argument("--method", choices=METHODS, default="auto", help="default: by table size")
    model.add_argument("--regressor", choices=REGRESSORS, help="default: the better of the two")
    model.add_argument(
        "--components", type=int, default=COMPONENTS, metavar="N", help="per GMM (%(default)s)"
    )
    model.add_argument("--by-sex", action="store_true", help="use sex-dependent GMMs")
    model.add_argument("--base", metavar="M", help="the model to start from (default: bundled)")


def run(arguments: argparse.Namespace) -> int:
    options = Options(
        method=arguments.method,
        regressor=arguments.regressor,
        components=arguments.components,
        by_sex=arguments.by_sex,
        scale=tuple(arguments.scale) if arguments.scale else None,
        seed=arguments.seed,
        workers=Workers(arguments.jobs, arguments.scheduler),
    )
    check_output(arguments.out, MANIFEST.encode(), "a model bundle")
    base, table = BaseModel.at(arguments.base), load_table(arguments)
    responses = with_splits(table.responses, options.seed)
    sizes = Counter(response.split for response in responses)
    split = "Responses: " + ", ".join(f"{sizes[s]} {s}" for s in (TRAIN, DEVELOPMENT, TEST)) + "."
    print(*table.notes, split, sep="\n", file=sys.stderr)

    trained = train(base, responses, options)
    model_id = write_bundle(trained.bundle, arguments.out)
    notes = [*trained.notes, f"Wrote the model {model_id} to {arguments.out}."]
    evaluation = None
    if test := unseen([r for r in responses if r.split == TEST], trained.bundle):
        prompted = "prompted_score" in trained.bundle.parts
        predictions = predict(BaseModel.at(arguments.out), test, options.workers, prompted)
        evaluation = evaluate(model_id, predictions, [*notes, "The figures are of the test set."])

    if arguments.format == "json":
        facts = {"model": model_id, "notes": notes} | (asdict(evaluation) if evaluation else {})
        print(json.dumps(facts | {"provenance": trained.bundle.provenance}, indent=1))
    elif evaluation:
        sections = accuracy_section(evaluation), agreement_section(evaluation.rater_agreement)
        print_text(as_text(evaluation.notes, sections))
    else:
        print_text(as_text([*notes, "There is no test set, so the model was not evaluated."], []))
    return 0
