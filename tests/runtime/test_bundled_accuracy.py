"""Fails if the bundled model, or the code that runs it, gets worse on the archive's readers."""

import numpy as np
import pytest

from benchmarks.archive import PASSAGE, Archive, numbers
from edge_accent.scoring.sounds import FAULTY_BELOW
from edge_accent_export.recipe.channel_augmentation import through_codec


@pytest.fixture(scope="module")
def archive(data):
    return Archive(data / "accent-archive")


@pytest.fixture(scope="module")
def outcome(archive, model):
    return numbers([model.score_array(samples) for samples in archive.recordings])


def test_readers_of_english_get_a_score(archive, outcome):
    unscored = np.isnan(outcome[0])
    assert unscored.sum() <= 4
    assert unscored[archive.groups == "south_asian"].sum() <= 1


def test_accuracy_stays_near_the_model_card(archive, outcome):
    auc_native, auc_other, listener_r = map(float, archive.figures(*outcome))
    assert auc_native >= 0.94
    assert auc_other >= 0.81
    assert listener_r >= 0.745


def test_the_gap_between_native_women_and_men_does_not_grow(archive, outcome):
    assert abs(archive.native_sex_gap(outcome[0])) <= 0.25


def test_a_low_bit_rate_moves_the_score_no_further_than_the_model_card_says(
    archive, model, outcome
):
    coded = [through_codec(samples, "mp3", 8000) for samples in archive.recordings[::8]]
    scores, _ = numbers([model.score_array(samples) for samples in coded])
    assert np.nanmean(np.abs(scores - outcome[0][::8])) <= 0.35


def test_w_for_v_is_heard_and_native_readers_are_otherwise_left_alone(archive, model):
    prompt, planted, others = PASSAGE.replace("We also", "Vee also"), [], []
    for reader in np.flatnonzero(archive.groups == "native")[:12]:
        for word in model.score_array(archive.recordings[reader], prompt=prompt).words:
            faulty = [phone.score < FAULTY_BELOW for phone in word.phones]
            if word.text == "Vee":
                planted += faulty[:1]
            else:
                others += faulty
    assert sum(planted) >= 10
    assert np.mean(others) < 0.03
