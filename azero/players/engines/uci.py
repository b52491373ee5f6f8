"""The interface's side of the Universal Chess Interface. The first seat is White."""

import re

from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, move_names
from azero.game.moves import choices
from azero.players.engines.player import Effort, Engine
from azero.players.engines.process import EngineError


class UciEngine(Engine):
    @classmethod
    def require_fit(cls, game: Game, effort: Effort) -> None:
        if not any(effort):
            raise InputError(
                "Say how long a uci: engine thinks: uci:COMMAND@100000 for nodes, or "
                "uci:COMMAND@50ms for time."
            )
        if not game.rules.engine_game:
            raise InputError(
                f"{game.spec.name} names no UCI variant. Set `engine_game` in its rules, as in "
                'engine_game = "clobber".'
            )

    def greet(self) -> None:
        rules = self.game.rules
        variants = self._variants()
        for name, value in rules.engine_options.items():
            spelled = str(value).lower() if isinstance(value, bool) else value
            self.process.send(f"setoption name {name} value {spelled}\n")
        if rules.engine_options:  # they may have loaded more variants
            variants = self._variants()
        # An engine ignores a variant that it does not know, and would play chess.
        wanted = rules.engine_game
        alike = [name for name in variants or ["chess"] if name.lower() == wanted.lower()]
        if not alike:
            raise EngineError(f"does not list the variant '{wanted}'")
        if variants:
            variant = wanted if wanted in alike else alike[0]
            self.process.send(f"setoption name UCI_Variant value {variant}\n")

    def new_game(self) -> None:
        self.process.send("ucinewgame\nisready\n")
        self._read_until("readyok")

    def choose(self, position: PositionBatch, told: int) -> str:
        moves = " ".join(move_names(self.game, position.histories[0], for_engines=True))
        nodes, seconds = self.effort
        limit = f"movetime {max(1, round(1000 * seconds))}" if seconds else f"nodes {nodes}"
        self.process.send(f"position startpos{moves and ' moves '}{moves}\ngo {limit}\n")
        return " ".join(self._read_until("bestmove")[1:2])

    def find_move(self, position: PositionBatch, spelling: str) -> History | None:
        moves = choices(position, for_engines=True)
        return {name.lower(): actions for name, actions in moves.items()}.get(spelling)

    def quit(self) -> None:
        self.process.send("quit\n")

    def _variants(self) -> list[str]:
        self.process.send("uci\n")
        variants = list[str]()
        while (line := " ".join(self.process.read_line().split())) != "uciok":
            if line.lower().startswith("option name uci_variant "):
                variants = re.findall(r" var (\S+)", line)
        return variants

    def _read_until(self, word: str) -> list[str]:
        while (words := self.process.read_line().split())[:1] != [word]:
            pass
        return words
