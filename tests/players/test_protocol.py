import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pytest

import azero
from azero.agent.agent import load_agent
from azero.arena.match import play_match
from azero.cli import main
from azero.errors import Stopped
from azero.game.batch import move_names
from azero.game.openings import random_openings
from azero.players import registry
from azero.players.api import LoadedPlayer
from azero.players.base import RESIGN, Concession, MoveRequest, Player
from azero.players.random import RandomPlayer
from tests.arena.test_match import FirstMove
from tests.play.conftest import untrained
from tests.toy_games import nim

# It is told only the new moves, and plays the first free cell of the game as it knows it.
ENGINE = """
import sys
for line in sys.stdin:
    word, *moves = line.split()
    taken = [*([] if word == "new" else taken), *map(int, moves)]
    print(min({*range(9)} - {*taken}), flush=True)
"""


@dataclass
class Engine(Player):
    """All that an outside engine needs, but for its line in the registry."""

    name: str
    game: object
    processes: list = field(default_factory=list)
    games_at_once: ClassVar = 1

    @contextmanager
    def start(self, should_stop, single_game):
        told = {}

        def choose(request):
            (game_id,), (history,) = request.game_ids, request.positions.histories
            word, known = ("more", told[game_id]) if game_id in told else ("new", 0)
            print(word, *history[known:], file=process.stdin, flush=True)
            told[game_id] = len(history)
            return [int(process.stdout.readline())]

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", ENGINE], **pipes) as process:
            self.processes.append(process)
            yield choose


class Answering(FirstMove):
    def __init__(self, answer, at=None):
        self.answer, self.at = answer, at

    def choose(self, request):
        pairs = zip(super().choose(request), request.positions.plies, strict=True)
        return [self.answer if self.at in (None, plies) else move for move, plies in pairs]


def test_an_engine_follows_each_game_and_is_closed(tictactoe, monkeypatch):
    monkeypatch.setitem(registry.KINDS, "toy:", Engine)
    engine, other = registry.load_player("toy:engine --fast", tictactoe), RandomPlayer(tictactoe)
    match = play_match(tictactoe, [engine, other], 20, workers=2)
    assert match.histories == play_match(tictactoe, [FirstMove(), other], 20).histories
    with pytest.raises(TypeError):
        play_match(tictactoe, [engine, Answering(None)], 2)
    assert [process.poll() for process in engine.processes] == [0, 0, 0]
    with azero.load_player("toy:engine", tictactoe) as player:
        assert [player.move(moves) for moves in ("a1", "a1 b1 c1", "b1")] == ["b1", "a2", "a1"]
    assert player._player.processes[0].poll() == 0


@pytest.mark.parametrize(
    ("answer", "kind"),
    [(RESIGN, "resignation"), (Concession("forfeit", "gave no answer"), "forfeit")]
    + [(move, "forfeit") for move in (0, -1, 9)],
)
def test_a_concession_or_an_illegal_move_loses_its_game(tictactoe, answer, kind):
    finished, players = [], [FirstMove(), Answering(answer, at=5)]
    match = play_match(tictactoe, players, 2, opening=0, on_finished=finished.append)
    assert match.histories == [(0, 1, 2, 3, 4), (0, 1, 2, 3, 4, 5, 6)]
    assert match.returns.tolist() == [[[1, -1], [1, -1]]]
    assert [each and (each[0], each[1].kind) for each in match.concessions] == [(1, kind), None]
    assert sum(finished) == 2


def test_a_loaded_players_illegal_move_is_an_error(tictactoe):
    (player := Answering(0)).game = tictactoe
    with pytest.raises(azero.RulesError, match=r"forfeits, .* not legal.* after the moves \"a1\""):
        LoadedPlayer(player).move("a1")


def test_a_match_stops_even_if_its_players_never_ask(tictactoe):
    with pytest.raises(Stopped):
        play_match(tictactoe, [FirstMove(), FirstMove()], 2, should_stop=lambda: True)


def test_with_more_seats_a_resignation_loses_for_all_of_the_players_seats():
    assert play_match(nim, [Answering(RESIGN), FirstMove()], 6, opening=0).score(0) == 0


class Quitter:
    def __init__(self, log):
        self.log = log

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with open(self.log, "a") as file:  # noqa: PTH123
            file.write("closed ")

    def move(self, position):
        return "Resign"


def test_a_python_player_may_resign_and_hold_a_resource(tmp_path, capsys):
    name = f"{__name__}:Quitter({str(tmp_path / 'log')!r})"
    assert main(["arena", "tictactoe", name, "random", "--games=4", "--workers=1", "--json"]) == 0
    first, second = json.loads(capsys.readouterr().out)["players"]
    assert (first["score"], first["conceded"], second["conceded"]) == (0, {"resignation": 4}, {})
    assert (tmp_path / "log").read_text() == "closed " * 2  # once when it was loaded
    assert azero.load_player(name, "tictactoe").move() == "resign"


def test_levels_are_players_anywhere(trained_run, tictactoe):
    players = [registry.load_player(f"{trained_run}@{n}", tictactoe) for n in ("Hard", "beginner")]
    match = play_match(tictactoe, players, 1000, opening=0)
    # Most games are draws, so the true score is about 0.64, with a standard error of 0.007.
    assert match.outcomes(0).min() == 0 < 0.6 < match.score(0)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    untrained("connect4").save(path := tmp_path_factory.mktemp("model") / "model.safetensors")
    return path


@pytest.mark.parametrize("sims", [100, 400])
def test_analysis_is_the_arenas_player_however_the_position_was_reached(model, sims):
    game, player = load_agent(model).game, azero.load_player(model, sims=sims)
    positions = random_openings(game, np.arange(6), np.arange(6))
    with registry.load_player(f"{model}@{sims}", game).start(lambda: False, False) as choose:
        in_arena = choose(MoveRequest(positions, np.arange(6), np.arange(6)))
    for history, move in zip(positions.histories, in_arena, strict=True):
        moves = move_names(game, history)
        fresh = azero.load_player(model, sims=sims).analyze(moves)
        player.move(moves[:-1])
        assert player.analyze(moves) == fresh
        assert fresh.best == game.names.move(move)
        assert sims > 100 or player.move(moves) == fresh.best
