"""Scores rated responses exactly as `score` and `serve` would."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from edge_accent.parallel import Workers
from edge_accent.results import Origin, Result
from edge_accent.scoring.engine import BATCH, Engine
from edge_accent.scoring.scorer import Scorer

from ..ratings.audio import open_response
from ..ratings.table import Response
from ..training.passes import BaseModel, run_pass


@dataclass(slots=True)
class Prediction:
    response: Response
    result: Result


def predict(
    model: BaseModel,
    responses: Sequence[Response],
    workers: Workers,
    prompted: bool = True,
    min_speech_s: float | None = None,
) -> list[Prediction]:
    """In the order of `responses`. Those with a prompt are aligned with it, if `prompted`."""
    keys = [prompted and bool(response.prompt) for response in responses]
    outcomes = run_pass(
        "scoring", workers, responses, lambda key: partial(_score, model, key, min_speech_s), keys
    )
    results = {
        i: result for _, batch, own in outcomes for i, result in zip(batch, own, strict=True)
    }
    return [Prediction(response, results[index]) for index, response in enumerate(responses)]


def _score(
    model: BaseModel, prompted: bool, min_speech_s: float | None, responses: list[Response]
) -> list[Result]:
    bundle = replace(model.bundle, min_speech_s=min_speech_s or model.bundle.min_speech_s)
    engine, results = Engine(Scorer(bundle, prompted)), []
    for response in responses:
        leg = engine.open(Origin(response.audio), prompt=response.prompt if prompted else None)
        with open_response(response) as (pieces, rate):
            for piece in pieces:
                leg.feed_samples(piece, rate)
                results += engine.drain(leave=BATCH)
        leg.close()
    return [replace(result, words=None, sounds=None) for result in results + engine.drain()]
