import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder


def test_the_wheel_scores_the_example_away_from_the_checkout(tmp_path):
    builder = WheelBuilder(str(Path(__file__).parents[2]))
    (wheel,) = builder.build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    assert (site / "edge_accent_export" / "gmm.py").exists()

    prompt = (site / "edge_accent/models/synthetic-speech.txt").read_text()
    command = [sys.executable, "-m", "edge_accent", "score", "--example", "--prompt", prompt]
    output = subprocess.check_output(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}
    )
    result = json.loads(output)
    assert result["status"] == "ok"
    assert Path(result["source"]).is_relative_to(site)
