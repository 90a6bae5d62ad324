"""The model bundle: a zip of a manifest, numpy arrays and ONNX graphs. See docs/bundle.md."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .errors import BundleError

FORMAT = "edge-accent-model"
VERSION = 1
MANIFEST = "manifest.json"
LARGEST_UNPACKED_BYTES = 64 << 20
BUNDLED_MODEL = Path(__file__).parent / "models" / "default.accent"
EXAMPLE = BUNDLED_MODEL.with_name("synthetic-speech.wav")


@dataclass
class Part:
    """One trained stage: the listener, a measure or a head. `kind` names the code that runs it."""

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    graph: bytes | None = None


@dataclass
class Bundle:
    id: str
    min_speech_s: float
    parts: dict[str, Part]
    provenance: dict[str, Any] = field(default_factory=dict)


def read_bundle(path: str | os.PathLike[str] = BUNDLED_MODEL) -> Bundle:
    """Raises BundleError, naming the file, unless it is a whole bundle of a known version."""
    try:
        with Path(path).open("rb") as file:
            if file.read(4) != b"PK\x03\x04":
                raise BundleError("not an edge-accent model bundle")
            return _unpack(zipfile.ZipFile(file))
    except OSError as error:
        raise BundleError(f"{path}: cannot read the model bundle: {error.strerror}") from error
    except BundleError as error:
        raise BundleError(f"{path}: {error}") from None
    except Exception as error:  # zipfile, zlib, json and numpy each fail in their own ways
        raise BundleError(f"{path}: the model bundle is damaged ({error})") from error


def _unpack(archive: zipfile.ZipFile) -> Bundle:
    if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED_BYTES:
        raise BundleError(f"over the {LARGEST_UNPACKED_BYTES >> 20} MiB limit of a model bundle")
    manifest = json.loads(archive.read(MANIFEST)) if MANIFEST in archive.namelist() else None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise BundleError("not an edge-accent model bundle")
    if manifest["version"] > VERSION:
        raise BundleError(
            f"the model bundle has format version {manifest['version']}, newer than the "
            f"{VERSION} that this edge-accent reads; upgrade edge-accent"
        )
    parts = {name: Part(**entry) for name, entry in manifest["parts"].items()}
    for member, checksum in manifest["crc32"].items():
        content = archive.read(member)
        if zlib.crc32(content) != checksum:
            raise ValueError(f"{member} does not match its checksum")
        name, file_name = member.split("/")
        if file_name.endswith(".npy"):
            array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
            parts[name].arrays[file_name.removesuffix(".npy")] = array
        else:
            parts[name].graph = content
    return Bundle(manifest["id"], float(manifest["min_speech_s"]), parts, manifest["provenance"])
