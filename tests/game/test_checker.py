import numpy as np

from azero.game.checker import find_problems
from tests.toy_games import ThreeWayNim


class Broken(ThreeWayNim):
    def legal(self, state):
        return [] if state[1] == 7 else super().legal(state)

    def result(self, state):
        return None if state[1] else (2, 0, 0)

    def observe(self, states):
        return np.where(super().observe(states) == 9, np.nan, 0)


def test_each_fault_is_reported_once_with_its_moves():
    first, second, third = find_problems(Broken())
    assert first == "The observation is not finite at the start."
    assert second == "A live position has no legal move after 1."
    assert third.startswith("A result is not between -1 and 1 after 0 1")
    assert find_problems(ThreeWayNim()) == []
