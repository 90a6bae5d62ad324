from itertools import pairwise

import numpy as np
import pytest

from edge_accent import EdgeAccentError
from edge_accent.bundle import EXAMPLE
from edge_accent.scoring.acoustic_model import scored_phones
from edge_accent.scoring.phones import LABEL_COUNT, NON_SPEECH, PHONES, SILENCE
from edge_accent.scoring.prompt.lexicon import prompt_words
from edge_accent.scoring.prompt.numbers import spoken_numbers, spoken_ordinal
from edge_accent.scoring.prompt.reading import Reading
from edge_accent.scoring.prompt.viterbi import PromptGraph, step_costs
from edge_accent_export.inference import infer

TEXT = EXAMPLE.with_suffix(".txt").read_text(encoding="utf-8")


def sayings(text):
    (word,) = prompt_words(text)
    return [" ".join(PHONES[phone] for phone in saying) for saying in word.pronunciations]


@pytest.mark.parametrize(
    ("digits", "spoken"),
    [
        ("42", "forty two"),
        ("1984", "nineteen eighty four"),
        ("105", "one oh five"),
        ("105", "one hundred and five"),
        ("250000", "two lakh fifty thousand"),
        ("007", "oh oh seven"),
    ],
)
def test_numbers(digits, spoken):
    assert spoken.split() in spoken_numbers(digits)


def test_words_as_people_type_them():
    assert sayings("“Café!”") == sayings("cafe") == sayings("cafe\u0301")
    assert sayings("don\u2019t") == sayings("DON'T")
    assert sayings("10%")[0] == "T EH N P ER S EH N T"
    assert sayings("21st")[0] == "T W EH N T IY F ER S T"
    assert sayings("2.5")[0] == "T UW P OY N T F AY V"
    assert sayings("₹5")[0].startswith("F AY V R UW")
    assert spoken_ordinal("40") == ["fortieth"]


@pytest.mark.parametrize(
    ("prompt", "cause"), [("", "no English"), ("नमस्ते", "no English"), ("a " * 301, "at most 300")]
)
def test_unusable_prompts(model, prompt, cause):
    with pytest.raises(EdgeAccentError, match=cause):
        model.stream(prompt=prompt)


def words_on_path(prompt, said):
    """Aligns perfect posteriors of `said`, five steps a phone."""
    labels = [p for word in prompt_words(said) for p in (*word.pronunciations[0], SILENCE)]
    graph = PromptGraph(prompt_words(prompt))
    path, cost = graph.best_path(step_costs(np.eye(LABEL_COUNT)[np.repeat(labels, 5)]))
    words = graph.words[path].tolist()
    return [word for before, word in pairwise([-1, *words]) if word not in (before, -1)], cost


def test_skips_repeats_and_unknown_words():
    prompt = "please bring fresh cheese tomorrow"
    assert words_on_path(prompt, prompt) == ([0, 1, 2, 3, 4], pytest.approx(0, abs=1e-3))
    assert words_on_path(prompt, "please bring tomorrow")[0] == [0, 1, 4]
    assert words_on_path(prompt, "please bring fresh")[0] == [0, 1, 2]
    repeated = words_on_path(prompt, "please bring fresh bring fresh cheese tomorrow")
    assert repeated[0] == [0, 1, 2, 1, 2, 3, 4]
    assert words_on_path("please zqxjv cheese", "please bring cheese")[0] == [0, 1, 2]


def test_words_and_phones_are_timed_in_the_recording(model, speech):
    result = model.score_array(speech, prompt=TEXT)
    assert result.status == "ok"
    assert [word.text for word in result.words][:4] == ["This", "is", "synthetic", "speech"]
    read = [word for word in result.words if word.start_s is not None]
    assert len(read) >= 0.9 * len(result.words)
    phones = [phone for word in read for phone in word.phones]
    assert all(a.start_s < a.end_s <= b.start_s for a, b in pairwise(phones))
    assert all(0 <= phone.score <= 1 for phone in phones)

    late = model.score_array(np.concatenate((np.zeros(80_000, np.int16), speech)), prompt=TEXT)
    assert late.words[3].start_s == pytest.approx(result.words[3].start_s + 10, abs=0.05)


def test_other_speech_is_off_prompt(model, speech):
    result = model.score_array(speech, prompt="A big toy frog and five slabs of blue cheese.")
    assert (result.status, result.score, result.words) == ("off_prompt", None, None)


def test_an_endless_reading_is_refused(model, speech):
    assert "240 s at most" in model.score_array(np.tile(speech, 19), prompt=TEXT).detail


def test_seconds_that_sound_a_little_sung_are_still_read(model, speech):
    reading = Reading(TEXT)
    for blocks, outputs in infer(model.engine().scorer.acoustic_model, [speech]):
        outputs.posteriors *= 0.92
        outputs.posteriors[:, :, NON_SPEECH] += 0.08
        outputs.phones = scored_phones(outputs.posteriors, np.full(len(blocks), 50))
        assert not outputs.speech.any()
        for row, block in enumerate(blocks):
            reading.add(block.index, outputs.row(row))
    assert np.mean([word.start_s is not None for word in reading.align().words]) > 0.8
