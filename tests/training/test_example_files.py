from dataclasses import replace

import numpy as np
import pytest

import azero
from azero.arena.match import play_match
from azero.authoring.loading.registry import load_game
from azero.cli import main
from azero.errors import InputError
from azero.players.random import RandomPlayer
from azero.players.registry import load_player
from azero.training.data.example_files import examples_from_tuples, read_examples, write_examples
from tests.toy_games import dice, nim
from tests.training.test_selfplay import play, same


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """From an untrained network."""
    path = tmp_path_factory.mktemp("examples") / "games.npz"
    assert main(["selfplay", "tictactoe", "--games", "500", "--seed=0", "--out", str(path)]) == 0
    with np.load(path) as archive:
        return path, dict(archive)


def test_what_a_file_holds(saved):
    arrays = saved[1]
    count = len(arrays["v"])
    shapes = [arrays[name].shape for name in ("board", "pi", "v", "legal")]
    assert shapes == [(count, 3, 3, 3), (count, 9), (count,), (count, 9)]
    assert set(arrays["v"]) == {-1, 0, 1}


@pytest.mark.parametrize("form", ["as written", "three arrays", "tuples"])
def test_saved_examples_make_a_raw_policy_that_beats_random(saved, tmp_path, tictactoe, form):
    examples, arrays = saved
    signed = (arrays["board"] @ [1, -1, 0]).astype(np.int8)
    if form == "three arrays":
        examples = tmp_path / "mine.npz"
        np.savez(examples, board=signed, pi=arrays["pi"].astype(float), v=arrays["v"].astype(int))
    elif form == "tuples":
        examples = list(zip(signed.tolist(), arrays["pi"], arrays["v"], strict=True))
    run = azero.train("tictactoe", out=tmp_path / "run", iterations=2, examples=examples)
    players = [load_player(f"{run}@0", tictactoe), RandomPlayer(tictactoe)]
    assert play_match(tictactoe, players, 400, opening=0).score(0) > 0.75
    assert len((azero.resume(run, iterations=3) / "metrics.jsonl").read_text().splitlines()) == 3


@pytest.mark.parametrize("game", [load_game("xo7-slide(max_moves=9)"), nim], ids=["slide", "nim"])
def test_a_round_trip_keeps_boards_policies_and_values(game, tmp_path):
    examples = play(game, range(3))
    write_examples(tmp_path / "examples", examples, game)
    read = read_examples(tmp_path / "examples", game)
    read = replace(read, targets=examples.targets, has_targets=examples.has_targets)
    assert same(read if game is nim else replace(read, movers=examples.movers), examples)


def test_values_are_written_by_seat_and_only_where_v_does_not_imply_them(tmp_path):
    for game in (dice, nim):
        path = tmp_path / f"{game.spec.players}.npz"
        write_examples(path, play(game, range(3), result_weight=1.0), game)
        with np.load(path) as arrays:
            assert ("values" in arrays) == ("to_play" in arrays) == (game is nim)
            values, seats, v = map(arrays.get, ("values", "to_play", "v"))
    assert set(seats) == {0, 1, 2}
    np.testing.assert_array_equal(values[np.arange(len(v)), seats], v)
    assert (values[0] == values[1]).all()  # in one game


def test_with_v_alone_the_other_seats_share_its_opposite():
    assert examples_from_tuples([((0, 9), (1, 0), 0.5)], nim).values.tolist() == [
        [0.5, -0.25, -0.25]
    ]


def test_signed_boards_become_the_observation(saved, tictactoe):
    arrays = saved[1]
    rows = list(zip(arrays["board"] @ [1, -1, 0], arrays["pi"], arrays["v"], strict=True))
    np.testing.assert_array_equal(examples_from_tuples(rows, tictactoe).boards, arrays["board"])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("pi", None, "no array 'pi'"),
        ("pi", lambda pi: pi[:, :8], r"'pi' has shape \(\d+, 8\), but .* needs \(N, 9\)"),
        ("pi", lambda pi: 2 * pi, "row 0: 'pi' does not sum to 1"),
        ("pi", lambda pi: pi[:, ::-1], "not in 'legal'"),
        ("v", lambda v: v[1:], r"'v' has \d+ rows, but 'board' has"),
        ("v", lambda v: np.r_[v[:5], np.nan, v[6:]], "row 5: 'v' is not finite"),
        ("v", lambda v: 3 * v, "not between -1 and 1"),
        ("v", lambda v: v.astype(str), "not numbers"),
        ("v", lambda v: v.astype(object), "plain arrays"),
        ("board", lambda board: board @ [1, 2, 0], "only 1, -1 and 0"),
        ("game", lambda game: "xo(rows=4)", "is for the game xo"),
        ("fingerprint", lambda own: "0", "before its rules changed"),
        ("format_version", lambda version: 2, "format version 2"),
    ],
)
def test_mistakes_are_named(saved, tmp_path, tictactoe, name, change, message):
    arrays = dict(saved[1])
    original = arrays.pop(name)
    np.savez(tmp_path / "bad.npz", **arrays, **({name: change(original)} if change else {}))
    with pytest.raises(InputError, match=f"bad.npz.*{message}"):
        read_examples(tmp_path / "bad.npz", tictactoe)
