"""An outside engine as a player, whatever protocol it speaks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from azero.authoring.notation import legal_moves_by_spelling, require_engine_game
from azero.core.limits import DEFAULT_TIMEOUT
from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, is_set_up
from azero.parallel.workers import ShouldStop
from azero.players.base import RESIGN, ChooseMoves, Concession, Player
from azero.players.engines.process import EngineError, EngineProcess, printable
from azero.players.whole_moves import WholeMove, part_by_part


class Effort(NamedTuple):
    """What an engine may spend on a move."""

    nodes: int | None = None
    seconds: float | None = None


class RestartNeededError(Exception):
    """The engine can begin another game only in a new process."""


class Engine(ABC):
    """Our side of a protocol. Any method raises EngineError if the engine fails."""

    def __init__(self, process: EngineProcess, game: Game, effort: Effort) -> None:
        self.process = process
        self.game = game
        self.effort = effort

    @classmethod
    @abstractmethod
    def require_fit(cls, game: Game, effort: Effort) -> None:
        """Refuse a game or an effort that the protocol cannot express."""

    @abstractmethod
    def greet(self) -> None:
        """Tell a new process what game it is to play."""

    @abstractmethod
    def new_game(self) -> None: ...

    @abstractmethod
    def choose(self, position: PositionBatch, told: int) -> str:
        """Return its move as it spells it. It knows the first `told` moves of the game."""

    @abstractmethod
    def quit(self) -> None: ...

    def spell(self, move: int) -> str:
        return self.game.names.for_engines(move)

    def find_move(self, position: PositionBatch, spelling: str) -> History | None:
        move = legal_moves_by_spelling(position, self.spell).get(spelling)
        return None if move is None else (move,)


@dataclass
class EnginePlayer(Player):
    name: str
    game: Game
    protocol: type[Engine]
    command: str
    effort: Effort = Effort()  # noqa: RUF009
    timeout: float = DEFAULT_TIMEOUT  # beyond any time that `effort` gives it
    needs_adjudication: ClassVar = True
    games_at_once: ClassVar = 1

    def __post_init__(self) -> None:
        require_engine_game(self.game)
        self.protocol.require_fit(self.game, self.effort)

    @contextmanager
    def start(self, should_stop: ShouldStop, single_game: bool) -> Iterator[ChooseMoves]:
        opponent = _RunningEngine(self, lambda: EngineProcess(self.command, should_stop))
        try:
            try:
                opponent.launch()
            except EngineError as error:
                raise InputError(
                    f"The engine '{self.name}' cannot play {self.game.spec.name}: it {error}.\n"
                    + opponent.last_words
                ) from None
            yield part_by_part(opponent.choose)
            opponent.quit()
        finally:
            opponent.kill()


class _RunningEngine:
    """Keeps an engine in step with the game. After a forfeit, the next game gets a new process."""

    def __init__(self, player: EnginePlayer, new_process: Callable[[], EngineProcess]) -> None:
        self._player = player
        self._new_process = new_process
        self.last_words = ""
        self._engine: Engine | None = None
        self._known: tuple[int, History] | None = None  # its game's id and moves

    def launch(self) -> Engine:
        self.kill()
        player = self._player
        process = self._new_process()
        self._engine = player.protocol(process, player.game, player.effort)
        with self._answering(process):
            self._engine.greet()
            self._engine.new_game()
        return self._engine

    def choose(self, position: PositionBatch, game_id: int) -> WholeMove:
        if position.game.usual or is_set_up(position.histories[0]):
            raise InputError("An engine is told only moves, so it cannot start from another state.")
        try:
            return self._move(position, game_id)
        except EngineError as error:
            self.kill()
            return Concession("forfeit", str(error), self.last_words)

    def quit(self) -> None:
        if self._engine:
            self._engine.quit()
            self._engine.process.wait()

    def kill(self) -> None:
        if self._engine:
            self._engine.process.close()
        self._engine = self._known = None

    def _move(self, position: PositionBatch, game_id: int) -> WholeMove:
        (history,) = position.histories
        engine = self._engine or self.launch()
        known_id, known = self._known or (game_id, ())
        if known_id != game_id or history[: len(known)] != known:
            engine = self._restarted(engine)
            known = ()
        with self._answering(engine.process, self._player.effort.seconds or 0):
            answer = engine.choose(position, len(known))
            move = engine.find_move(position, answer.lower())
            if move is None and answer.lower() != "resign":
                raise EngineError(f"played '{printable(answer)}', which is not legal")
        self._known = game_id, (*history, *(move or [-1]))  # no game has a move -1
        return RESIGN if move is None else move

    def _restarted(self, engine: Engine) -> Engine:
        try:
            with self._answering(engine.process):
                engine.new_game()
        except RestartNeededError:
            self.quit()
            return self.launch()
        return engine

    @contextmanager
    def _answering(self, process: EngineProcess, extra_seconds: float = 0) -> Iterator[None]:
        process.allow(self._player.timeout + extra_seconds)
        try:
            yield
        except EngineError:
            self.last_words = process.last_words
            raise
