"""Lets a model recognise what it was trained on, so that evaluation can leave that out."""

from collections.abc import Sequence

import numpy as np

from edge_accent.bundle import Bundle, Part

from .audio import fingerprints
from .table import Response

MEMORY = "trained_on"


def memory_part(responses: Sequence[Response], base: Bundle) -> Part:
    """Digests of the recordings and participants, and of those that the base model has seen."""
    digests = np.array([fingerprints(response) for response in responses], np.int64)
    return Part("digests", arrays={"digests": np.union1d(digests, _digests(base))})


def unseen(responses: Sequence[Response], model: Bundle) -> list[Response]:
    """The responses of participants of whom the model knows neither the name nor a recording."""
    known = set(_digests(model).tolist())
    seen = {r.participant for r in responses if known and not known.isdisjoint(fingerprints(r))}
    return [response for response in responses if response.participant not in seen]


def _digests(model: Bundle) -> np.ndarray:
    part = model.parts.get(MEMORY)
    return part.arrays["digests"] if part else np.empty(0, np.int64)
