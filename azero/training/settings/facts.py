"""What the defaults may follow, apart from other settings: the game, and the machine."""

from typing import NamedTuple

from azero.game.base import Game
from azero.game.hidden import is_hidden
from azero.game.scales import ResultScale, fit_input_scale, fit_result_scale
from azero.game.survey import survey
from azero.parallel.threads import core_count


class GameFacts(NamedTuple):
    """What the rules state, and what seeded random games show."""

    shape: tuple[int, ...]  # of an observation
    actions: int
    is_compiled: bool
    is_hidden: bool
    has_parts: bool
    has_one_value: bool  # as in a zero-sum game of two players
    moves: float  # in a game
    plies: float  # which count each part of a move
    branching: float
    outcomes: float  # of the roll that follows a move, and 0 without chance
    result_scale: ResultScale
    has_odd_inputs: bool  # very large or very small ones

    @classmethod
    def of(cls, game: Game) -> "GameFacts":
        found = survey(game)
        return cls(
            shape=game.spec.observation_shape,
            actions=game.spec.actions,
            is_compiled=game.is_compiled,
            is_hidden=is_hidden(game),
            has_parts=game.spec.has_parts,
            has_one_value=game.spec.value_count < game.spec.players,
            moves=found.mean_length,
            plies=max(1.0, found.mean_plies),
            branching=found.mean_branching,
            outcomes=found.mean_outcomes,
            result_scale=fit_result_scale(game),
            has_odd_inputs=fit_input_scale(game) is not None,
        )


# For a report, which loads no rules. A stored run leaves next to nothing to these.
UNKNOWN_GAME = GameFacts(
    shape=(1,),
    actions=1,
    is_compiled=True,
    is_hidden=False,
    has_parts=False,
    has_one_value=False,
    moves=1,
    plies=1,
    branching=1,
    outcomes=0,
    result_scale=ResultScale(),
    has_odd_inputs=False,
)


class Speed(NamedTuple):
    workers: int  # of self-play, here or on a cluster
    games_a_second: float  # of all those together
    seconds_a_rollout: float


class Machine(NamedTuple):
    cores: int
    speed: Speed | None = None  # if it has been measured for this game

    @classmethod
    def here(cls) -> "Machine":
        return cls(core_count())

    def usable(self, workers: int) -> int:
        return min(workers, self.cores)
