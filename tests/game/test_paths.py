import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.agent.networks import build_network
from azero.arena.match import play_match
from azero.authoring.check.checker import check_rules
from azero.authoring.check.perft import perft
from azero.cli import main
from azero.game.batch import PositionBatch, move_names
from azero.game.compiled.context import REMEMBERED_PATHS
from azero.game.openings import random_openings
from azero.players.registry import load_player
from tests.game.test_checker import broken
from tests.path_games import AMAZONS, DRAUGHTS, FastPawns, Pawns, RolledRuns, Runs
from tests.settings import network_settings

runs, rolled, pawns, fast_pawns = map(azero.load_game, [Runs, RolledRuns, Pawns, FastPawns])


def sequences(rules, state, depth):
    """Count by the rules alone."""
    if not depth or rules.result(state) is not None:
        return int(not depth)
    is_roll = rules.to_play(state) == azero.CHANCE
    moves = [outcome for outcome, _ in rules.chance(state)] if is_roll else rules.legal(state)
    return sum(sequences(rules, rules.play(state, move), depth - 1) for move in moves)


@cache
def value(state):
    if result := Runs().result(state):
        return result[state[1]]
    return max(-value(Runs().play(state, move)) for move in Runs().legal(state))


@pytest.mark.parametrize("game", [runs, rolled, pawns, fast_pawns])
def test_they_pass_the_check_and_perft_counts_whole_moves(game):
    found = check_rules(game, games=12)
    assert (found.problems, found.warnings) == ([], [])
    rules = pawns.rules if game is fast_pawns else game.rules
    assert perft(game, 4) == [sequences(rules, rules.start(), depth) for depth in (1, 2, 3, 4)]


def test_a_position_has_whole_moves_by_name_or_by_value():
    start = azero.Position(runs)
    assert start.legal[:5] == ["a1-b1-c1-loud", "a1-b1-c1-quiet", "a1-b1", "a1", "b1-c1"]
    after = start.play(((0, 0), (0, 1))).play("PASS").play([(1, 0), (1, 1), (1, 2), "quiet"])
    assert after.moves == ["a1-b1", "pass", "a2-b2-c2-quiet"]
    assert (after.state, after.legal) == ((((0, 0, 1), (0, 0, 0)), 1, (1, 0)), ["c1"])
    with pytest.raises(azero.InputError, match=r"'a1-b1' \(move 4\) is not legal. Legal there: c1"):
        after.play("a1-b1")


def test_the_planes_show_the_move_so_far():
    midway = PositionBatch.initial(runs, 1).play(3, 4)  # a2, b2
    first, last, every, following, count, *words = np.moveaxis(midway.observe()[0, ..., 3:], 2, 0)
    cells = [np.flatnonzero(plane).tolist() for plane in (first, last, every, following)]
    assert (cells, set(count.flat), np.any(words)) == ([[3], [4], [3, 4], [5]], {2}, False)
    assert np.flatnonzero(midway.status.legal).tolist() == [5, runs.spec.actions - 1]
    moves = [("loud", (0, 0)), ("loud", (0, 1)), ("pass",)]
    worded = azero.load_game(broken(Runs, legal=lambda self, state: moves))
    words = PositionBatch.initial(worded, 1).play(7).observe()[0, ..., -3:]
    assert (words == [0, 1, 0]).all()


def test_a_fast_game_is_seen_as_the_plain_one_is():
    for moves, part in ("", ()), ("b3-b2", ()), ("b3-b2", (0,)):  # a1 has two moves then
        batches = (azero.Position(game, moves)._batch.play(*part) for game in (pawns, fast_pawns))
        np.testing.assert_array_equal(*(batch.observe() for batch in batches))
    plain, fast = (azero.Position(game, "b3-b2 a1-a2") for game in (pawns, fast_pawns))
    assert plain.legal == fast.legal == ["b2-c1", "b2", "c3-c2"]
    assert fast.play(9 * 4 + 4).state.tolist() == list(plain.play("b2").state)


@pytest.mark.parametrize("game", [pawns, fast_pawns])
def test_the_move_limit_and_openings_count_whole_moves(game):
    position = azero.Position(game, "pass " * 5 + "a1-a2")
    assert (position.result, position.play("b3-b2").result) == (None, [0, 0])
    assert azero.load_player("mcts@50", game).analyze(position).value == 0
    openings = random_openings(game, np.full(40, 2), np.arange(40))
    assert {len(move_names(game, history)) for history in openings.histories} == {2}
    assert not openings.midway.any()
    for passes, can_end in (5, False), (4, True):  # a pawn needs two moves to arrive
        seeds = np.arange(200)
        begun = azero.Position(game, "pass " * passes)._batch[0 * seeds].after_random(seeds)
        assert np.isfinite(game.playouts(begun.states, begun.plies, ~seeds)).any() == can_end


@pytest.mark.parametrize("player", ["mcts@2000", "alphabeta@8"])
def test_search_by_parts_finds_the_moves_that_brute_force_does(player):
    chooser, won = azero.load_player(player, runs), 0
    for first in azero.Position(runs).legal[:7]:
        position = azero.Position(runs, [first, "pass"])
        if value(position.state) == 1:
            won += 1
            assert value(position.play(chooser.move(position)).state) == -1
    assert won >= 3


def test_alphabeta_counts_its_depth_in_whole_moves():
    position = azero.Position(runs, "a1-b1-c1-loud")
    moves = {azero.load_player("alphabeta@1", runs, seed=s).move(position) for s in range(8)}
    assert moves <= {"a2-b2-c2-loud", "a2-b2-c2-quiet"}


def longest(position):
    return max(position.legal, key=len)


def test_a_player_in_python_sees_and_gives_whole_moves():
    players = [load_player(name, runs) for name in (f"{__name__}:longest", "random")]
    match = play_match(runs, players, 8, opening=0)
    assert match.concessions == [None] * 8
    assert {move_names(runs, history)[0] for history in match.histories[::2]} == {"a1-b1-c1-quiet"}
    assert match.thinking[:, 1].sum() == sum(len(move_names(runs, h)) for h in match.histories)


@pytest.mark.parametrize("game", ["tests.path_games:Runs", "tests.path_games:FastPawns"])
def test_every_command_speaks_in_whole_moves(game, tmp_path, capsys):
    def run(*words):
        assert main([*map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    small = {"selfplay.games": 16, "rating.share": 0, "network.blocks": 1}
    model = azero.train(game, out=tmp_path / "run", iterations=1, workers=1, overrides=small)
    azero.resume(model, iterations=2)
    start, view = azero.Position(game), run("analyze", model, "--sims", 50)
    assert sorted(move["move"] for move in view["moves"]) == sorted(start.legal)
    assert sum(move["prior"] for move in view["moves"]) == pytest.approx(1, abs=1e-5)
    assert azero.Position(game, view["line"]).moves[0] == view["best"] == view["moves"][0]["move"]
    assert view["moves"][0]["visits"] > 0

    run("arena", game, f"{model}@8", "random", "--games", 2, "--save", tmp_path / "games.tsv")
    steps = run("analyze", model, "--saved", tmp_path / "games.tsv", "--sims", 8)["steps"]
    assert azero.Position(game, [step["move"] for step in steps]).result is not None

    raw = run("analyze", model, "--sims", 0)["best"]
    others = ",".join(name for name in start.legal if name != raw)
    (tmp_path / "best.tsv").write_text(f"moves\tbest\n\t{raw}\n\t{others}\n")
    assert run("score", model, tmp_path / "best.tsv", "--sims", 0)["accuracy"] == 0.5
    run("export", model, tmp_path / "model.onnx")
    assert main(["engine", str(model)]) == 2
    assert "no way to write a path" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("move", "words"),
    [
        ((0, 1), "not a tuple of cells and words ((0, 1); write ((2, 3), (3, 4))"),
        ("pass", "('pass',) for one word"),
        ((), "not a tuple of cells"),
        (3, "not a tuple of cells"),
        (([0, 1],), "not a tuple of cells"),
        (((0, 0), (2, 0)), "off the board (((0, 0), (2, 0)); cells run from (0, 0) to (1, 2))"),
        (((0, 0), "shout"), "add 'shout' to `extra`"),
    ],
)
def test_a_wrong_path_is_told_what_to_write(move, words):
    game = azero.load_game(broken(Runs, legal=lambda self, state: [("pass",), move], symmetries=()))
    assert words in check_rules(game, games=1).problems[0]


def test_the_network_does_not_grow_with_the_board():
    def weights(side):
        members = {"layout": azero.Paths(side, side, extra=Runs.layout.extra)}
        rules = broken(Runs, observe=lambda self, state: np.zeros((side, side)), **members)
        return build_network(azero.load_game(rules).spec, network_settings(), 0).count_params()

    assert weights(4) == weights(19)


@pytest.mark.parametrize("example", [DRAUGHTS, AMAZONS])
def test_an_example_is_short_and_sound(example):
    assert len(Path(example).read_text().splitlines()) < 100
    found = check_rules(azero.load_game(example), games=7)
    assert (found.problems, found.warnings) == ([], [])


def test_remembered_lists_of_moves_are_those_of_their_positions():
    game = azero.load_game(AMAZONS)
    seeds = np.arange(600)
    positions = random_openings(game, 1 + seeds % 3, seeds)
    positions = positions.after_random(seeds).after_random(-seeds)  # two parts of a move
    in_python = PositionBatch.replay(game.plain, list(positions.histories))
    numbers = 4 * sum(
        len(game.rules.legal(game.decoder.state(one))) for one in positions.states[:, None]
    )
    assert numbers > REMEMBERED_PATHS  # so some have been forgotten
    np.testing.assert_array_equal(positions.status.legal, in_python.status.legal)
    assert game.gave_up is None
