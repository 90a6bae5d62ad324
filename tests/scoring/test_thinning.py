import numpy as np
import pytest
from synthetic_voices import MAN, WOMAN, mixed

from edge_accent.scoring.analysis import Analyser


@pytest.fixture
def heard(monkeypatch):
    """The second of each block that reaches the networks."""
    seconds, analyse = [], Analyser.analyse

    def counting(self, blocks, *states):
        seconds.extend(block.index for block in blocks)
        return analyse(self, blocks, *states)

    monkeypatch.setattr(Analyser, "analyse", counting)
    return seconds


def test_a_settled_voice_is_heard_less_and_scores_the_same(finals, heard):
    call = np.tile(mixed((MAN,), range(9)), 7)
    (thinned,) = finals(call)
    assert len(heard) < 0.3 * thinned.audio_s
    (whole,) = finals(call, timeline=True)
    assert thinned.score == pytest.approx(whole.score, abs=0.2)
    assert thinned.speech_s == pytest.approx(whole.speech_s, rel=0.08)


def test_a_transfer_is_noticed_and_heard_in_full(finals, heard):
    first, second = np.tile(mixed((MAN,), range(9)), 3), np.tile(mixed((WOMAN,), range(9)), 2)
    _, later = finals(np.concatenate((first, second)))
    transfer = len(first) // 8000
    assert len(set(range(transfer + 14, transfer + 22)) & set(heard)) >= 7
    assert later.score == pytest.approx(finals(second)[0].score, abs=0.3)
