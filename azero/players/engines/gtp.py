"""The controller's side of the Go Text Protocol, version 2. The first seat is Black."""

from itertools import takewhile

from azero.authoring.notation import COLOURS, square_board
from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.players.engines.player import Effort, Engine
from azero.players.engines.process import EngineError, printable


class GtpEngine(Engine):
    @classmethod
    def require_fit(cls, game: Game, effort: Effort) -> None:
        square_board(game, "GTP")
        if any(effort):
            raise InputError("A gtp: engine takes no @. Set its strength with its own options.")

    def greet(self) -> None:
        name = self.game.rules.engine_game
        knows_games, games = self._try("list_games")  # an extension, for games other than Go
        if name and knows_games:
            if name.lower() not in games.lower().splitlines():
                raise EngineError(f"plays only {printable(', '.join(games.splitlines()))}")
            self._try(f"set_game {name}")
        self._ask(f"boardsize {square_board(self.game, 'GTP').rows}")

    def new_game(self) -> None:
        self._ask("clear_board")
        for name, value in self.game.rules.engine_options.items():
            if name == "komi":  # the one option that the protocol defines
                self._ask(f"{name} {value}")
            else:
                self._try(f"{name} {value}")
        self._position = PositionBatch.initial(self.game, 1)

    def choose(self, position: PositionBatch, told: int) -> str:
        history = position.histories[0]
        for ply in range(len(self._position.histories[0]), len(history)):
            if ply >= told:
                self._tell(history[ply])
            self._position = self._position.play(history[ply])
        return self._ask(f"genmove {COLOURS[position.status.to_play[0]]}")

    def quit(self) -> None:
        self.process.send("quit\n")

    def _tell(self, move: int) -> None:
        """Othello engines make a forced pass by themselves, and some refuse to be told of it."""
        status = self._position.status
        spelling = self.spell(move)
        send = self._try if spelling.lower() == "pass" and status.legal.sum() == 1 else self._ask
        send(f"play {COLOURS[status.to_play[0]]} {spelling}")

    def _ask(self, command: str) -> str:
        has_worked, answer = self._try(command)
        if not has_worked:
            raise EngineError(f"refused `{command}` ({printable(answer)})")
        return answer

    def _try(self, command: str) -> tuple[bool, str]:
        """An answer starts with `=` or `?`, and ends with an empty line."""
        self.process.send(f"{command}\n")
        while not (first := self.process.read_line()).startswith(("=", "?")):
            pass  # a banner, or a message that was meant for standard error
        rest = takewhile(bool, iter(self.process.read_line, None))
        return first[0] == "=", "\n".join([first[1:], *rest]).strip()
