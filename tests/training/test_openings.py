import numpy as np
import pytest

from azero import load_game
from azero.seeds import derive_all
from azero.training.openings import openings

SEEDS = derive_all(0, np.arange(4000))


def loves_first_column(leaves):
    logits = np.zeros((len(leaves.states), 7), np.float32)
    logits[:, 0] = 200
    return logits, np.zeros((len(logits), 2), np.float32)


@pytest.mark.parametrize(("guided", "share", "longest"), [(0, 1 / 7, 6), (1, 0.85 + 0.15 / 7, 3)])
def test_guided_openings_follow_the_policy_and_are_shorter(guided, share, longest):
    starts = openings(load_game("connect4"), loves_first_column, SEEDS, 6, guided)
    assert np.mean(np.concatenate(starts.histories) == 0) == pytest.approx(share, abs=0.015)
    assert np.bincount(starts.plies) / len(SEEDS) == pytest.approx(
        [1 / (longest + 1)] * (longest + 1), abs=0.025
    )


def test_an_opening_is_legal_whatever_the_policy_wants_and_depends_on_its_seed_alone():
    game = load_game("connect4")
    starts = openings(game, loves_first_column, SEEDS[:300], 40, 0.5)
    assert max(history.count(0) for history in starts.histories) == 6  # a full column
    some = openings(game, loves_first_column, SEEDS[100:120], 40, 0.5)
    assert list(some.histories) == list(starts.histories[100:120])
