import numpy as np
import pytest

from azero.authoring.loading.registry import load_game
from azero.game.openings import random_openings
from azero.mcts.cache import Cache
from tests.toy_games import fake_network, solve, two_boxes
from tests.training.test_loop import train, weights


def cached(game, predict, megabytes):
    cache = Cache(game.spec, megabytes)

    def answer(boards):
        missed, *answers = cache.look_up(boards)
        if len(missed):
            cache.store(*predict(missed))
        return answers

    return answer


def counting(predict, counts):
    return lambda boards: (counts.append(len(boards)), predict(boards))[1]


def test_tictactoe_needs_one_evaluation_for_each_class_of_symmetric_positions(tictactoe):
    counts, boards = [], solve(tictactoe)[0].observe()
    cache = cached(tictactoe, counting(fake_network(tictactoe), counts), 200)
    first, second = cache(boards), cache(boards)
    assert counts == [627]  # the 765 essentially different positions, less 138 final ones
    assert all(map(np.array_equal, first, second))


@pytest.mark.parametrize("name", ["xo7-slide", "connect4", "xo(3,5,3)"])
def test_answers_do_not_depend_on_hits_or_evictions(name):
    game, seeds = load_game(name), np.arange(400)
    boards = random_openings(game, seeds % 4, seeds).observe()
    roomy, tiny = (cached(game, fake_network(game), megabytes) for megabytes in (8, 0.002))
    expected = roomy(boards)
    for rows in np.random.default_rng(0).integers(400, size=(20, 50)):
        for answer, whole in zip(tiny(boards[rows]), expected, strict=True):
            np.testing.assert_array_equal(answer, whole[rows])


def test_logits_are_turned_back_to_the_real_board():
    game, seeds = load_game("xo7-slide"), np.arange(100)
    positions = random_openings(game, seeds % 40, seeds)

    def legality(boards):
        states = game.initial(len(boards))
        states[:, :49] = boards.reshape(-1, 49, 3) @ [1, 2, 0]
        return game.status(states).legal.astype(np.float32), np.zeros((len(boards), 1), np.float32)

    logits, _ = cached(game, legality, 1)(positions.observe())
    np.testing.assert_array_equal(logits, positions.status.legal)


def test_the_key_covers_every_value_of_a_flat_observation():
    game = two_boxes
    boards, predict = solve(game)[0].observe(), fake_network(game)
    assert all(map(np.array_equal, cached(game, predict, 1)(boards), predict(boards)))


def test_an_interrupt_leaves_no_key_without_its_answer(tictactoe):
    boards, predict = solve(tictactoe)[0][:200].observe(), fake_network(tictactoe)
    calls = []

    def interrupted_once(missed):
        calls.append(missed)
        if len(calls) == 1:
            raise KeyboardInterrupt
        return predict(missed)

    cache = cached(tictactoe, interrupted_once, 1)
    with pytest.raises(KeyboardInterrupt):
        cache(boards)
    assert all(
        map(
            np.array_equal,
            cache(boards[::-1].copy()),
            cached(tictactoe, predict, 1)(boards[::-1].copy()),
        )
    )


def test_without_symmetries_the_cache_changes_no_weight(tmp_path):
    off = {"training.symmetries": False}
    uncached = train(tmp_path / "uncached", 2, **off, **{"selfplay.cache_mb": 0})
    assert weights(train(tmp_path / "cached", 2, **off)) == weights(uncached)
