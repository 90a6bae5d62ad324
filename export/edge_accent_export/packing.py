"""Writes model bundles. `edge_accent.bundle` reads them."""

import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np

from edge_accent.atomic import replacing
from edge_accent.bundle import FORMAT, MANIFEST, VERSION, Bundle


def write_bundle(bundle: Bundle, path: Path) -> str:
    """Replace `path` in one step, and return the id: `bundle.id` plus a digest of the content.

    The same content always gives the same bytes.
    """
    members = {}
    for name, part in bundle.parts.items():
        if part.graph is not None:
            members[f"{name}/graph.onnx"] = part.graph
        for key, array in part.arrays.items():
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            members[f"{name}/{key}.npy"] = buffer.getvalue()
    content = {
        "min_speech_s": bundle.min_speech_s,
        "parts": {
            name: {"kind": p.kind, "settings": p.settings} for name, p in bundle.parts.items()
        },
        "crc32": {member: zlib.crc32(data) for member, data in members.items()},
    }
    digest = hashlib.sha256(b"".join([json.dumps(content).encode(), *members.values()]))
    model_id = f"{bundle.id}-{digest.hexdigest()[:10]}"
    head = {"format": FORMAT, "version": VERSION, "id": model_id, "provenance": bundle.provenance}
    members = {MANIFEST: json.dumps(head | content, indent=1).encode()} | members

    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for member, data in members.items():
            archive.writestr(zipfile.ZipInfo(member), data, zipfile.ZIP_DEFLATED)
    return model_id
