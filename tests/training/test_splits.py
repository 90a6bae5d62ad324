from collections import Counter

import numpy as np
import pytest

from edge_accent_export.ratings.splits import rating_groups, with_splits
from edge_accent_export.ratings.table import Response


def rated(*ratings):
    return [Response("", ratings=dict(enumerate(np.atleast_1d(own)))) for own in ratings]


@pytest.mark.parametrize("seed", range(5))
def test_participants_are_split_as_in_the_paper_and_never_straddle(seed):
    responses = [Response("", participant=f"p{n % 80}", ratings={0: n % 80}) for n in range(200)]
    found = with_splits(responses, seed)
    people = Counter(split for _, split in {(r.participant, r.split) for r in found})
    assert people == {"train": 40, "development": 20, "test": 20}
    test_ratings = {r.rating for r in found if r.split == "test"}
    assert min(test_ratings) < 4 and max(test_ratings) > 75
    assert found == with_splits(responses, seed) != with_splits(responses, seed + 1)


def test_the_tables_test_set_stands_and_development_comes_from_its_training_set():
    splits = ["train"] * 8 + ["test"] * 3
    responses = [
        Response("", participant=str(n), split=s, ratings={0: n}) for n, s in enumerate(splits)
    ]
    found = [response.split for response in with_splits(responses, 0)]
    assert Counter(found[:8]) == {"train": 6, "development": 2}
    assert found[8:] == ["test"] * 3


def test_groups_keep_the_rubrics_numbers_even_if_levels_are_unused():
    assert rating_groups(rated(1, 2, 4, (4, 4, 2), 6)).tolist() == [1, 2, 4, 4, 6]
    assert rating_groups(rated(-10, 50, 20)).tolist() == [1, 3, 2]


def test_a_fine_scale_gives_six_groups_of_one_size():
    assert rating_groups(rated(*range(60))).tolist() == np.repeat(range(1, 7), 10).tolist()


def test_a_rating_that_most_share_is_one_group():
    groups = rating_groups(rated(*range(10), *[10] * 80, *range(11, 21)))
    assert groups.tolist() == [1] * 10 + [3] * 80 + [6] * 10
