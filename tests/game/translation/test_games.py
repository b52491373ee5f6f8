"""Whole games that compile, against the same rules in Python."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import azero
from azero.authoring.check.checker import check_rules, require_sound
from azero.authoring.check.perft import perft
from azero.authoring.check.speed import why_not_compiled
from azero.cli import main
from azero.game import common
from azero.game.batch import PositionBatch
from azero.game.compiled.replay import first_difference
from azero.game.fingerprint import fingerprint
from azero.game.openings import random_openings
from azero.game.translation import machine_code
from azero.game.translation.program import TranslatedProgram
from tests.game.translation.games import Auction, Pile, Snakes, Take
from tests.toy_games import FastDice

GAMES = [Take, Auction, Snakes]
SOURCE = Path(__file__).with_name("games.py")


@pytest.mark.parametrize("rules", GAMES)
def test_a_game_compiles_and_gives_the_answers_of_python(rules):
    game = azero.load_game(rules)
    assert game.is_compiled, why_not_compiled(game)
    assert first_difference(game, seed=5, steps=1000) is None
    assert game.gave_up is None
    assert fingerprint(game) == fingerprint(game.plain)
    assert perft(game, 3) == perft(game.plain, 3)
    assert check_rules(game, games=10).problems == []


@pytest.mark.parametrize("rules", GAMES)
def test_wins_and_playouts_agree_with_single_steps(rules):
    game = azero.load_game(rules)
    positions = random_openings(game, np.arange(200) % 7, np.arange(200))
    positions = positions[positions.live]
    if rules is Snakes:  # into the middle of a move
        positions = positions.after_random(np.arange(len(positions)))
    states = positions.states
    wins = game.wins(states, positions.status)
    expected = common.wins_by_steps(game, states, positions.status)
    assert np.array_equal(wins.moves, expected.moves)
    assert wins.moves.any() or rules is Auction
    forks = game.decoder.forks(states, positions.status.legal)
    plain = game.decoder.to_plain(states)
    assert np.array_equal(forks, game.plain.decoder.forks(plain, positions.status.legal))

    count = 1500
    seeds = np.arange(count)
    plies = np.zeros(count, np.int64)
    ours, pythons = (own.playouts(own.initial(count), plies, seeds) for own in (game, game.plain))
    margin = 4 * np.nanstd(pythons, axis=0) * np.sqrt(2 / count)
    assert (np.abs(np.nanmean(ours, axis=0) - np.nanmean(pythons, axis=0)) < margin).all()
    assert game.gave_up is None


@pytest.mark.parametrize("rules", ["connect4", FastDice])
def test_the_loops_of_fast_rules_need_no_help_from_python(rules):
    game = azero.load_game(rules)
    game.playouts(game.initial(20), np.zeros(20, np.int64), np.arange(20))
    assert game.gave_up is None


def test_threads_do_not_share_memory():
    game = azero.load_game(Snakes)

    def results(_):
        return game.playouts(game.initial(300), np.zeros(300, np.int64), np.arange(300))

    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(own, results(0), True) for own in pool.map(results, range(8)))


def test_a_position_has_the_authors_own_state():
    position = azero.Position(Auction, "blank bid-2 1-2")
    assert position.state.purse.coins == [2, 4, 4]
    assert (position.state.purse.lead, position.state.mood) == ((0, 2), "tense")
    assert azero.Position(Auction, state=position.state) == position
    with pytest.raises(azero.InputError, match="cannot use the state"):
        azero.Position(Auction, state=Pile())


@dataclass
class Tally:
    counts: np.ndarray
    stones: int = 9
    seat: int = 0


class Counting(Take):
    def start(self):
        return Tally(np.zeros(8, np.int8))


class Rare(Counting):
    """From 100 stones on, which random games never have, a number overflows and an index fails."""

    def play(self, state, move):
        if state.stones >= 100:
            state.counts[state.stones - 100] = state.stones**10 % 101
        super().play(state, move)


def test_python_takes_over_where_a_number_needs_more_than_64_bits():
    game = azero.load_game(Rare)
    after = game.step(game.decoder.encode(Tally(np.zeros(8, np.int8), 105)), np.array([0]))
    assert game.is_compiled
    assert game.decoder.state(after).counts[5] == 105**10 % 101


def test_a_fault_has_pythons_traceback_and_its_moves():
    position = azero.Position(Rare, "0", state=Tally(np.zeros(8, np.int8), 107))
    assert position.state.stones == 106
    with pytest.raises(azero.RulesError) as caught:
        azero.Position(Rare, state=Tally(np.zeros(8, np.int8), 108)).play(1)
    first, second, *_, last = str(caught.value).splitlines()
    assert first.startswith("`play` raised IndexError (index 8 is out of bounds")
    assert first.endswith('after the moves "1".')
    assert (second, last[:10]) == ("Traceback (most recent call last):", "IndexError")


class Wrapping(Counting):
    def observe(self, state):
        with_numpys_type = state.counts[0] + np.int8(100) + np.int8(10 * (9 - state.stones))
        return [with_numpys_type, state.stones]


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_difference_stops_a_check_and_leaves_other_uses_to_python():
    game = azero.load_game(Wrapping)
    assert not game.is_compiled
    with pytest.raises(
        azero.RulesError, match="`observe` gives another answer once it is compiled"
    ):
        require_sound(game)
    kept = azero.load_game(type("Kept", (Wrapping,), {"compiled": False}))
    assert check_rules(kept, games=5).problems == []
    assert why_not_compiled(kept) is None


def write_game(folder, line, top=""):
    """Take, with one more line in `play`."""
    text = SOURCE.read_text().partition("class Stage")[0]
    text = text.replace("        state.stones -=", f"        {line}\n        state.stones -=")
    (folder / "take.py").write_text(text.replace("import azero\n", f"import azero\n{top}\n"))
    return str(folder / "take.py")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("Counter([move])", "lacks `Counter`. Count in a numpy array"),
        ("name = f'{move}'", "It builds a string"),
        ("self.last = move", "It sets `last` outside the state"),
        ("SEEN[0] = move", "It changes a constant"),
        ("SEEN.append(move)", "no `.append` for a tuple or a constant list"),
        ("np.random.rand()", "It draws a random number"),
        ("np.unique_counts(np.arange(2))", "lacks `unique_counts`"),
        ("if move > 5: state.stones = 0.5", "puts a fraction into the field `stones`"),
        ("if move > 5: state.seat = None", "puts None into the field `seat`"),
        ("mask = 1 << 60 + state.stones", "does not fit in 64 bits"),
        ("'ab'.upper()", "Strings can only be stored and compared"),
    ],
)
def test_the_first_line_in_the_way_is_named(tmp_path, line, words):
    path = write_game(tmp_path, line, "from collections import Counter\nSEEN = [0]")
    game = azero.load_game(path)
    heading, shown, advice = why_not_compiled(game).splitlines()
    number = Path(path).read_text().splitlines().index(f"        {line}") + 1
    assert heading.endswith(f"{path}, line {number}:")
    assert shown.strip() == line
    assert words in advice
    assert "numba" not in advice
    assert azero.Position(game, "1 1").state.stones == 5


def test_a_fault_in_the_first_move_is_reported(tmp_path, capsys):
    assert main(["check", write_game(tmp_path, "np.zeros(2)[state.stones] += 1")]) == 1
    (problem,) = capsys.readouterr().out.split("Problem: ")[1:]
    assert problem.startswith("`play` raised IndexError (index 9 is out of bounds")


def test_a_field_that_cannot_be_packed_is_named(tmp_path, capsys):
    path = Path(write_game(tmp_path, "state.past.append(move)"))
    field = "past: list = field(default_factory=list)"
    text = path.read_text().replace("    seat: int = 0\n", f"    seat: int = 0\n    {field}\n")
    path.write_text(text)
    assert main(["check", str(path)]) == 2
    assert "cannot show its state by itself. The field `past` is empty" in capsys.readouterr().err
    path.write_text(f"{text}    def observe(self, state):\n        return [state.stones]\n")
    assert main(["check", str(path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["compiled"] is False
    assert f"\n    {field}\n" in result["why_not_compiled"]


def test_machine_code_is_kept_until_a_helper_or_a_constant_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(machine_code, "cache_file", lambda folder, name: tmp_path / "cache" / name)
    compile_rules = TranslatedProgram.compile
    compiled = []
    monkeypatch.setattr(
        TranslatedProgram, "compile", lambda self: compiled.append(1) or compile_rules(self)
    )
    path = write_game(tmp_path, "move = take_helper.shifted(move)", "import take_helper")

    def stones_left(helper):
        (tmp_path / "take_helper.py").write_text(helper)
        game = azero.load_game(path)
        assert game.is_compiled
        return game.decoder.state(PositionBatch.initial(game, 1).play(1).states).stones

    helper = "TABLE = {'most': [1]}\ndef shifted(move):\n    return min(move, TABLE['most'][0])\n"
    assert (stones_left(helper), len(compiled)) == (7, 1)
    assert (stones_left(f"# A comment.\n{helper}"), len(compiled)) == (7, 1)
    assert (stones_left(helper.replace("[1]", "[0]")), len(compiled)) == (8, 2)
    assert (stones_left(helper.replace("min(", "0 * min(")), len(compiled)) == (8, 3)
    for file in (tmp_path / "cache").iterdir():
        file.write_bytes(file.read_bytes()[:-9])
    assert (stones_left(helper), len(compiled)) == (7, 4)


def test_another_process_runs_the_stored_code():
    source = f"{SOURCE}:Snakes"
    expected = fingerprint(azero.load_game(source))
    script = (
        "import azero\n"
        "from azero.game.fingerprint import fingerprint\n"
        "from azero.game.translation.program import TranslatedProgram\n"
        "del TranslatedProgram.compile\n"
        f"game = azero.load_game({source!r})\n"
        "print(game.is_compiled, fingerprint(game), game.gave_up)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["True", expected, "None"]
