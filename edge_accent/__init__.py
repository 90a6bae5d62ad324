"""Scores the heaviness of an Indian English accent in telephone audio. Start with `Model`."""

import os
from typing import TYPE_CHECKING

from .errors import AudioError, BundleError, EdgeAccentError
from .results import Result, Status

if TYPE_CHECKING:
    from .model import Model, Stream

__all__ = ["AudioError", "BundleError", "EdgeAccentError", "Model", "Result", "Status", "Stream"]

# Without this, importing onnxruntime writes a device id and sends telemetry off the box.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> type:
    # Deferred, so that the command can limit numpy's threads before numpy is imported.
    if name not in ("Model", "Stream"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import model

    return getattr(model, name)
