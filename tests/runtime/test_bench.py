import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile

from edge_accent.bench.load import Load
from edge_accent.bench.summary import as_text, summarise
from edge_accent.bench.trials import Trial, _timings, search
from edge_accent.cli import main


@pytest.mark.parametrize("limit", [0, 7, 50, 333, 1234, 2000])
def test_the_search_closes_in_on_the_limit(limit):
    def trial_of(legs):
        cpu = min(100, 90 * legs / (limit or 1))
        return Trial(legs, cpu, 60, 70, int(legs > limit), 5, 9, 9, 3, 0.8, False)

    trials = list(search(trial_of, 2000))
    assert 0.92 * limit <= max((trial.legs for trial in trials if trial.held), default=0) <= limit
    assert len(trials) <= 12


@pytest.mark.parametrize("searched", [False, True])
def test_one_trial_is_not_taken_for_the_limit(searched):
    trials = [Trial(10, 5, 60, 61, 0, 5, 9, 9, 3, 0.8, False)]
    trials += [Trial(11, 99, 60, 61, 7, 5, 9, 9, 3, 0.8, False)] * searched
    context = {"load": "", "cores": 2, "openblas_coretype": None}
    text = as_text(summarise(trials, {}, 1000, searched=searched, **context))
    assert ("holds 10 legs" if searched else "holds at least 10 legs") in text
    assert ("none fits" in text) == searched


def test_delay_counts_from_the_packet_that_completes_a_block():
    load = Load({("1", "a"): 3}, [tick / 500 for tick in range(2000)], packets_per_leg=150)
    leg = {"call": "1", "leg": "a"}
    results = [
        (1.236, leg | {"status": "too_little_speech"}),  # the 61st packet left at 1.206 s
        (2.256, leg | {"status": "ok"}),
        (9.0, leg | {"status": "ok"}),  # the final, which no packet completes
    ]
    assert _timings(load, results) == (pytest.approx([0.03, 0.05]), pytest.approx([2.25]))


def test_a_trial_drives_the_real_daemon(tmp_path):
    command = "bench", "--legs", "4", "--seconds", "5", "--format", "json", "--plot", "plot.svg"
    run = subprocess.run(
        [sys.executable, "-m", "edge_accent", *command], capture_output=True, cwd=tmp_path
    )
    found = json.loads(run.stdout)
    (trial,) = found["trials"]
    assert (trial["legs"], trial["dropped_packets"]) == (4, 0)
    assert trial["speech_share"] > 0.6
    assert trial["first_score_s"] > 2
    assert run.returncode == (not trial["held"])
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall(".//{*}circle")) == 3


def test_silence_is_refused_as_a_load(tmp_path, capsys):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(80_000), 8000)
    assert main(["bench", "--audio", str(tmp_path / "quiet.wav")]) == 2
    assert "mostly speech" in capsys.readouterr().err
