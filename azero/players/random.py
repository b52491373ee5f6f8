"""Players that move at random: always, or now and then."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from azero.core.seeds import derive_all, pick_all
from azero.game.base import Game
from azero.parallel.workers import ShouldStop
from azero.players.base import ChooseMoves, Concession, MoveRequest, Player


@dataclass
class RandomPlayer(Player):
    game: Game
    name: str = "random"

    @contextmanager
    def start(self, should_stop: ShouldStop, single_game: bool) -> Iterator[ChooseMoves]:
        yield lambda request: pick_all(request.positions.status.legal, request.seeds).tolist()


@dataclass
class EpsilonGreedyPlayer(Player):
    """Plays a random move with probability `epsilon`, and otherwise that of another player."""

    name: str
    game: Game
    greedy: Player
    epsilon: float

    @contextmanager
    def start(self, should_stop: ShouldStop, single_game: bool) -> Iterator[ChooseMoves]:
        def choose(request: MoveRequest) -> Iterator[int | Concession]:
            is_random = derive_all(request.seeds, 0) % 1000 < 1000 * self.epsilon
            random = pick_all(request.positions.status.legal, derive_all(request.seeds, 1))
            for row, answer in enumerate(choose_greedily(request)):
                yield int(random[row]) if is_random[row] else answer

        with self.greedy.start(should_stop, single_game) as choose_greedily:
            yield choose
