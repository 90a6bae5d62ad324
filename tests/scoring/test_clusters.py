import numpy as np
import pytest

from edge_accent.scoring.clusters import MAX_CLUSTERS, Clusters, Membership
from edge_accent.scoring.segments import ENGLISH, LEVEL_DB, SPOKEN_STEPS, STATISTICS, STEPS, VECTOR
from edge_accent.scoring.voice_model import DIMENSIONS
from edge_accent.scoring.voices import find_voices


def segment(random, direction, speaker, level_db=60, english=3):
    """Its totals count its steps, and then the same steps under its speaker."""
    row = np.zeros(STATISTICS + 5, np.float32)
    row[VECTOR] = 40 * (direction + random.normal(0, 0.8, DIMENSIONS))
    row[STEPS], row[LEVEL_DB], row[ENGLISH] = 40, 40 * level_db, 40 * english
    row[SPOKEN_STEPS] = row[STATISTICS] = row[STATISTICS + 1 + speaker] = 40
    return row


@pytest.mark.parametrize("speakers", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", range(3))
def test_any_length_of_call_fits_and_falls_into_its_speakers(seed, speakers):
    random, clusters = np.random.default_rng(seed), Clusters(5)
    directions = random.normal(size=(speakers, DIMENSIONS))
    order = np.r_[range(speakers), random.integers(speakers, size=150)].repeat(4)
    for block, speaker in enumerate(order):
        cluster = clusters.add(block, segment(random, directions[speaker], speaker))
        clusters.memberships.append(Membership(cluster))
        assert clusters.count <= MAX_CLUSTERS
    voices = find_voices(clusters.rows)
    found = np.array([voice.totals[1 : 1 + speakers] for voice in voices])
    assert found == pytest.approx(np.diag(40 * np.bincount(order)), abs=120)
    followed = zip(clusters.memberships, order, strict=True)
    assert np.mean([each.cluster in voices[speaker].clusters for each, speaker in followed]) > 0.99


def test_a_voice_that_joins_a_long_call_late_is_found():
    random, clusters = np.random.default_rng(0), Clusters(5)
    directions = random.normal(size=(2, DIMENSIONS))
    for block, speaker in enumerate([0] * 2000 + [1] * 8):
        clusters.add(block, segment(random, directions[speaker], speaker))
    assert [voice.speech_s for voice in find_voices(clusters.rows)] == [1600, 6.4]


def test_a_voices_other_language_is_left_out_of_its_totals():
    random, clusters = np.random.default_rng(0), Clusters(5)
    direction = random.normal(size=DIMENSIONS)
    for block in range(120):
        foreign = int(block % 40 >= 30)
        clusters.add(block, segment(random, direction, foreign, english=-4 if foreign else 3))
    (voice,) = find_voices(clusters.rows)
    assert voice.totals[1:3] == pytest.approx([3600, 0], abs=120)
    assert voice.other_language_s == pytest.approx(24, abs=2)


@pytest.mark.parametrize(("foreign_segments", "left_out_s"), [(2, 0), (6, 4.8)])
def test_another_language_is_left_out_only_if_it_lasts(foreign_segments, left_out_s):
    random = np.random.default_rng(0)
    direction = random.normal(size=DIMENSIONS)
    odds = [3] * 14 + [-5] * foreign_segments
    (voice,) = find_voices(np.array([segment(random, direction, 0, english=own) for own in odds]))
    assert voice.other_language_s == pytest.approx(left_out_s)
