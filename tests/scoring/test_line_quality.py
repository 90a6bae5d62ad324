import numpy as np
import pytest
import soundfile
import soxr

from edge_accent.scoring.line_quality import SOUND, LineQuality


@pytest.mark.parametrize(
    ("spoil", "hint"),
    [
        (lambda speech: soxr.resample(speech, 8000, 16_000), "too slow"),
        (lambda speech: soxr.resample(speech, 8000, 44_100), "too slow"),
        (lambda speech: np.column_stack((speech, speech[::-1])).ravel(), "--channels"),
        (lambda speech: soxr.resample(np.tile(speech, 2), 16_000, 8000), "too fast"),
    ],
)
def test_speech_at_the_wrong_rate_gets_a_hint_and_no_score(finals, speech, spoil, hint):
    (result,) = finals(spoil(speech))
    assert (result.status, result.score) == ("poor_audio", None)
    assert hint in result.detail


def test_heavy_loss_is_refused_and_light_loss_scored(finals, speech):
    (heavy,), (light,) = finals(speech, loss=0.5), finals(speech, loss=0.05)
    assert (heavy.status, heavy.score, light.status) == ("poor_audio", None, "ok")
    assert "50%" in heavy.detail


def test_a_few_spoilt_seconds_are_left_out(finals, speech):
    slow = soxr.resample(speech[16_000:32_000], 8000, 16_000)
    (result,) = finals(np.concatenate((speech, slow)))
    assert result.speech_s == pytest.approx(finals(speech)[0].speech_s, abs=0.7)
    assert result.status == "ok"


@pytest.mark.parametrize(("loss", "status"), [(0.05, "ok"), (0.5, "poor_audio")])
def test_audio_lost_before_the_recorder_is_refused_if_heavy(finals, data, loss, status):
    samples, _ = soundfile.read(data / "accent-archive/audio/hindi25.wav", dtype="int16")
    packets = np.resize(samples, (2000, 160))
    (result,) = finals(packets[np.random.default_rng(0).random(2000) > loss].ravel())
    assert result.status == status


def test_slight_signs_of_gaps_need_many_blocks():
    line, problems = LineQuality(), []
    for _ in range(30):
        line.add(SOUND, -6.0, has_speech=True)
        problems.append(line.problem(None))
    assert problems[5] is None
    assert "missing" in problems[-1]
