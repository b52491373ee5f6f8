import numpy as np
import pytest

from azero.game.batch import PositionBatch
from azero.game.moves import legal_moves
from azero.players.base import MoveRequest
from azero.players.handicap import level_player
from azero.players.levels import LEVELS, Level
from azero.players.search import model_player
from azero.players.whole_moves import whole_moves
from tests.play.conftest import untrained
from tests.toy_games import solve


def moves_of(player, positions):
    numbers = np.arange(len(positions))
    with player.start(lambda: False, False) as choose:
        return whole_moves(choose, MoveRequest(positions, numbers, numbers))


def wins_at_once(position, actions):
    return position.play(*actions).status.returns[0, position.status.to_play[0]] == 1


@pytest.mark.parametrize("game", ["tictactoe", "tests.path_games:Runs"])
def test_no_level_overlooks_a_win_in_one(game):
    agent = untrained(game)
    positions = PositionBatch.initial(agent.game, 150)
    for ply in range(4 if game == "tictactoe" else 2):
        seeds = np.arange(len(positions)) + 1000 * ply
        positions = positions.after_random(seeds).finished_at_random(seeds)
        positions = positions[positions.live]
    can_win = [any(wins_at_once(at, m) for m in legal_moves(at)) for at in positions.each()]
    positions = positions[np.array(can_win)]
    assert len(positions) >= 10
    for level in (Level(1), *list(LEVELS.values())[:4]):
        moves = moves_of(level_player(agent, level), positions)
        assert all(map(wins_at_once, positions.each(), moves))


def test_a_low_level_keeps_to_the_moves_that_the_policy_likes():
    agent = untrained("xo7")
    start = PositionBatch.initial(agent.game, 300)
    edges = model_player(agent, 1).new_search()(start[:1], np.arange(1)).edges
    played = {move for (move,) in moves_of(level_player(agent, LEVELS["beginner"]), start)}
    assert len(played) > 3
    eighth_best = np.sort(edges["prior"])[-8]
    assert edges["prior"][list(played)].min() >= eighth_best - 1e-7  # symmetric moves tie


def test_a_move_gives_up_the_stated_share_of_the_chance_to_win():
    """With enough simulations its values are exact, so a solver can tell what it gives up."""
    agent = untrained("tictactoe")
    position = PositionBatch.initial(agent.game, 1).play(0, 4, 8)  # two moves of six lose
    player = level_player(agent, Level(2000, regret=0.1, temperature=100))
    moves = np.ravel(moves_of(player, position[np.zeros(500, int)]))
    known = solve(agent.game)[2]
    values = [known[position.play(move).states[0].tobytes()][1] for move in moves.tolist()]
    best = model_player(agent, 2000).new_search()(position, np.arange(1)).actions[0]
    regret = -np.mean(values) + 0.3 * np.mean(moves != best)
    assert regret == pytest.approx(0.1 * (1 + 0.1), abs=0.03)
