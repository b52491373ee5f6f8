"""The manager's side of the Gomocup protocol. A move is `column,row`, counted from 0."""

from azero.authoring.notation import gomocup_size
from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.players.engines.player import Effort, Engine, RestartNeededError
from azero.players.engines.process import EngineError, printable

_USUAL_SECONDS = 1.0  # for a move
_NO_LIMIT = 2**31 - 1  # as `time_left`


class GomocupEngine(Engine):
    @classmethod
    def require_fit(cls, game: Game, effort: Effort) -> None:
        gomocup_size(game)
        if effort.nodes:
            raise InputError("A gomocup: engine takes a time, as in gomocup:COMMAND@500ms.")

    def greet(self) -> None:
        self._size = gomocup_size(self.game)
        self._has_played = False
        self._expect_ok(f"START {self._size}", self._ask(f"START {self._size}"))

    def new_game(self) -> None:
        if self._has_played:
            if (answer := self._ask("RESTART")).upper().startswith("UNKNOWN"):
                raise RestartNeededError
            self._expect_ok("RESTART", answer)
        milliseconds = max(1, round(1000 * (self.effort.seconds or _USUAL_SECONDS)))
        facts = {"timeout_turn": milliseconds, "timeout_match": 0, **self.game.rules.engine_options}
        self._send(*(f"INFO {name} {value}" for name, value in facts.items()))

    def choose(self, position: PositionBatch, told: int) -> str:
        (history,) = position.histories
        self._has_played = True
        self._send(f"INFO time_left {_NO_LIMIT}")
        if len(history) == told + 1:
            answer = self._ask(f"TURN {self.spell(history[-1])}")
        elif history:  # 1 marks the engine's own stones, and 2 the other's
            owners = (1 + (len(history) - ply) % 2 for ply in range(len(history)))
            stones = map("{},{}".format, map(self.spell, history), owners)
            answer = self._ask("BOARD", *stones, "DONE")
        else:
            answer = self._ask("BEGIN")
        if answer.upper().startswith("SUGGEST"):
            answer = self._ask(f"PLAY {answer[len('SUGGEST') :].strip()}")
        if answer.upper().startswith(("ERROR", "UNKNOWN")):
            raise EngineError(f"answered `{printable(answer)}`")
        return answer.replace(" ", "")

    def quit(self) -> None:
        self._send("END")

    def spell(self, move: int) -> str:
        return f"{move % self._size},{move // self._size}"

    def _expect_ok(self, command: str, answer: str) -> None:
        if answer.upper() != "OK":
            raise EngineError(f"refused `{command}` ({printable(answer)})")

    def _send(self, *lines: str) -> None:
        self.process.send("".join(f"{line}\r\n" for line in lines))

    def _ask(self, *lines: str) -> str:
        self._send(*lines)
        while not (line := self.process.read_line()) or line.upper().startswith(
            ("MESSAGE", "DEBUG")
        ):
            pass
        return line
