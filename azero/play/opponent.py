"""A model at one level."""

from dataclasses import replace

from azero.agent.agent import Agent
from azero.agent.analysis import Analysis, analyze_position
from azero.agent.players import agent_player
from azero.game.positions import require_decision
from azero.play.levels import Level
from azero.play.line import Line
from azero.search.evaluators import Predictor
from azero.seeds import derive_all

_SLIP, _DRAW, _SEARCH = range(3)  # children of a move's seed
_STEPS = 1000


class Opponent:
    """For one thread. It keeps its tree from one move to the next."""

    def __init__(self, agent: Agent, frozen: Predictor, level: Level) -> None:
        player = agent_player(agent, level.sims, frozen=frozen)
        self._search = replace(player, seconds=level.seconds).single_search()
        self._slips = level.slips

    def move(self, line: Line, seed: int) -> str:
        """It also rolls for chance. With the same seed, an undo changes no luck."""
        position, here = line.position, derive_all(seed, len(line.moves))
        if not position.rolling[0]:
            require_decision(position)
            if derive_all(here, _SLIP)[0] % _STEPS >= _STEPS * self._slips:
                found = self._search(position, derive_all(here, _SEARCH))
                return line.name_of(int(found.actions[0]))
        return line.name_of(position.after_random(derive_all(here, _DRAW)).histories[0][-1])

    def analyze(self, line: Line) -> Analysis:
        return analyze_position(self._search, line.position)
