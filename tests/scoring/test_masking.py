import numpy as np
import pytest
from synthetic_voices import MAN, WOMAN, tracks

from edge_accent.scoring.masking import Masking, masking_limits_db


def in_noise(speech, snr_db):
    noise = np.random.default_rng(0).normal(0, speech.std() * 10 ** (-snr_db / 20), len(speech))
    return (speech / 2 + noise / 2).astype(np.int16)


def test_speech_that_is_buried_gets_no_score_and_lightly_noisy_speech_does(finals, speech):
    (buried,), (noisy,) = finals(in_noise(np.tile(speech, 3), 4)), finals(in_noise(speech, 18))
    assert (buried.status, buried.score, noisy.status) == ("poor_audio", None, "ok")
    assert "buried" in buried.detail


def test_a_buried_voice_takes_no_part_in_a_call(finals):
    agent, other = tracks((MAN, WOMAN), range(8))
    other = other[np.convolve(abs(other), np.ones(800), "same") > 0]
    (alone,) = finals(agent)
    (result,) = finals(np.concatenate((agent, in_noise(other, 2))), agent="Asha")
    assert result.agent == "Asha"
    assert result.score == pytest.approx(alone.score, abs=0.15)


def test_other_sound_masks_the_next_two_blocks_of_its_own_leg():
    loudness, non_speech = np.full((5, 35), 1e6), np.zeros((5, 50))
    loudness[:, :4], non_speech[0] = 0, 1
    own, other = Masking(), Masking()
    limits = masking_limits_db([own, other, own, own, own], loudness, non_speech)
    assert (limits > 60).tolist() == [False, False, True, True, False]
