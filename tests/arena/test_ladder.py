import math

from azero.agent.agent import load_agent
from azero.arena.ladder import GAMES, climb_ladder


def test_only_whole_matches_count(trained_run):
    agent = load_agent(trained_run)
    matches = list(climb_ladder(agent, math.inf, 1))
    assert [match.names[1] for match in matches] == ["random", "mcts@100", "mcts@1000"]
    assert {match.games for match in matches} == {GAMES}
    assert matches[0].score(0) > 0.7
    assert list(climb_ladder(agent, -1, 1)) == []
