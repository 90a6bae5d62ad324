import os

import numpy as np
import pytest

from edge_accent.bundle import Bundle, Part, read_bundle
from edge_accent_export.packing import write_bundle


def bundle(value):
    return Bundle("m", 2.0, {"p": Part("kind", {"a": 1}, {"x": np.full(3, value)}, b"graph")})


def test_a_bundle_reads_back_and_its_id_follows_its_content(tmp_path):
    ids = [write_bundle(bundle(value), tmp_path / "m") for value in (1.0, 1.0, 2.0)]
    assert ids[0] == ids[1] != ids[2]
    found = read_bundle(tmp_path / "m")
    part = found.parts["p"]
    assert (found.id, part.settings, part.graph) == (ids[2], {"a": 1}, b"graph")
    assert part.arrays["x"].tolist() == [2, 2, 2]


def test_an_interrupted_write_keeps_the_old_bundle_and_leaves_nothing_else(tmp_path, monkeypatch):
    old = write_bundle(bundle(1.0), tmp_path / "m")

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_bundle(bundle(2.0), tmp_path / "m")
    assert [path.name for path in tmp_path.iterdir()] == ["m"]
    assert read_bundle(tmp_path / "m").id == old
