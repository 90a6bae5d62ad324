import json
import subprocess
import sys
from itertools import count
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile

from edge_accent.bench.load import TICKS_PER_SECOND, Call, Load
from edge_accent.bench.process import Line
from edge_accent.bench.summary import as_text, summarise, typical_trial
from edge_accent.bench.trials import Observer, Trial, _ramp, search
from edge_accent.cli import main


def trial(legs, held_legs):
    return Trial(legs, held_legs, 80, 60, 70, 5, 9, 9, first_score_s=3, speech_share=0.8)


def text_of(trials, searched=True, large_model=False):
    context = {"load": "", "call_s": 180, "cores": 2, "daemon_cores": 1, "openblas_coretype": None}
    context |= {"searched": searched, "large_model": large_model}
    return as_text(summarise(trials, 1e-4, 1000, **context))


@pytest.mark.parametrize("guess", [300, 1100, 5000])
def test_the_search_closes_in_on_the_limit(guess):
    def trial_of(legs):
        """A box for 1,000 calls, whose first 40 s cost three times as much as the rest."""
        gives_way_s = 260 * 1000 / legs - 80 if legs < 2000 else 260 * 1000 / legs / 3
        found = trial(legs, min(legs, int(legs * gives_way_s / 180)))
        found.cpu_percent = min(legs / 10, 100)
        return found

    trials = list(search(trial_of, guess, 10_000, runs=3))
    assert 900 <= typical_trial(trials).held_legs <= 1000 and len(trials) <= 6


def test_the_headline_is_the_median_of_the_runs():
    trials = [trial(500, 500), trial(1000, 990), trial(1000, 700), trial(1000, 800)]
    assert "holds 800 legs" in text_of(trials) and "990, 700, 800" in text_of(trials)


def test_one_trial_that_held_is_not_taken_for_the_limit():
    assert "holds at least 10 legs" in text_of([trial(10, 10)], searched=False)


def test_a_profile_is_not_advised_with_a_model_that_was_not_measured():
    assert "medium, without its `model` line" in text_of([trial(1000, 900)])
    assert text_of([trial(1000, 900)], large_model=True).endswith(" medium")


def test_delay_counts_from_the_packet_that_completes_a_block():
    load = Load(bytes(160), [1], legs=1, call_s=3, ramp_s=1)
    load.calls["a"], load.tick_times = Call(3, None), [tick / 500 for tick in range(2000)]
    observer = Observer(load)
    # The 61st packet left at 1.206 s.
    first = Line("update", "a", "too_little_speech", 1.24, 1, 0)
    assert observer.delays([first], 1.236) == pytest.approx([0.03])
    assert observer.delays([Line("update", "a", "ok", 2.22, 2, 0)], 2.256) == pytest.approx([0.05])
    assert observer.delays([Line("final", "a", "ok", 3, 3, 0)], 9) == []
    assert observer.first_scores == {"a": pytest.approx(2.25)}
    unheard = Line("update", "a", "too_little_speech", 2.22, 21, 0)
    assert observer.delays([unheard], 2.256) == pytest.approx([3.05])


@pytest.mark.parametrize(("slow_until_s", "held_legs"), [(1, 20), (40, 0)])
def test_one_slow_stretch_does_not_end_a_trial(slow_until_s, held_legs):
    def delays(lines, read_at):
        return [0.5 if next(clock) < slow_until_s * TICKS_PER_SECOND else 0.01]

    clock = count()
    daemon = SimpleNamespace(usage=lambda: (0, 70), read=list)
    load = SimpleNamespace(legs=20, ticks=lambda: count(1))
    observer = SimpleNamespace(delays=delays, saw_loss=False, unanswered=lambda seconds: 0)
    assert _ramp(daemon, load, observer, 20, seconds=40, hold_s=4).held_legs == held_legs


def test_a_trial_drives_the_real_daemon(tmp_path):
    command = "bench", "--legs", "4", "--seconds", "7", "--format", "json", "--plot", "plot.svg"
    run = subprocess.run(
        [sys.executable, "-m", "edge_accent", *command], capture_output=True, cwd=tmp_path
    )
    found = json.loads(run.stdout)
    (only,) = found["trials"]
    assert (only["legs"], only["dropped_packets"]) == (4, 0)
    assert only["speech_share"] > 0.5
    assert only["first_score_s"] > 2
    assert run.returncode == (not only["held"])
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall(".//{*}circle")) == 3


def test_silence_is_refused_as_a_load(tmp_path, capsys):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(80_000), 8000)
    assert main(["bench", "--audio", str(tmp_path / "quiet.wav")]) == 2
    assert "mostly speech" in capsys.readouterr().err
