"""The brain's side of the Gomocup protocol. A move is `column,row`, counted from 0."""

import re
from importlib.metadata import version
from io import StringIO
from itertools import zip_longest

from azero.authoring.notation import gomocup_size
from azero.errors import InputError, brief
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.play.protocols.clock import with_margin
from azero.play.protocols.console import Console
from azero.play.protocols.session import Session


class GomocupServer:
    def __init__(self, session: Session, console: Console, said: StringIO | None = None) -> None:
        """Whatever is written to `said` goes out as messages, which may come only before a move."""
        self._session = session
        self._console = console
        self._said = said or StringIO()
        self._facts = dict[str, int]()
        gomocup_size(session.game)

    @property
    def _game(self) -> Game:
        return self._session.game

    @property
    def _size(self) -> int:
        return gomocup_size(self._game)

    @property
    def _name(self) -> str:
        return self._game.spec.name

    def run(self) -> None:
        for line in iter(self._console.read_line, None):
            command, rest = [*line.split(maxsplit=1), "", ""][:2]
            if command.upper() == "END":
                return
            try:
                answer = self._answer(command.upper(), rest.strip()) if command else None
            except InputError as error:
                answer = f"ERROR {error}"
            except EOFError:
                return
            if answer:
                self._console.write(f"{answer}\r\n")

    def _answer(self, command: str, rest: str) -> str | None:
        match command:
            case "START" | "RECTSTART" | "RESTART":
                sides = {self._size} if command == "RESTART" else set(_numbers(rest))
                if len(sides) > 1:
                    raise InputError("This model plays only on a square board.")
                if sides != {self._size}:
                    self._session.change_rules(size=sides.pop())
                self._session.restart(PositionBatch.initial(self._game, 1))
                return "OK"
            case "INFO":  # it must get no answer, so any objection waits for the next move
                if fact := re.fullmatch(r"(\w+)\s+(-?[0-9]{1,18})", rest):
                    self._facts[fact[1].lower()] = int(fact[2])
                return None
            case "BEGIN":
                return self._move(self._mover)
            case "TURN":
                self._play(self._mover, _numbers(rest))
                return self._move(self._mover)
            case "BOARD":
                return self._move(self._read_board())
            case "TAKEBACK":
                history = self._session.position.histories[0]
                if history[-1:] != (self._cell(_numbers(rest)),):
                    raise InputError("Only the last move can be taken back.")
                self._session.undo()
                return "OK"
            case "ABOUT":
                return f'name="azero", version="{version("azero")}"'
        return f"UNKNOWN {brief(command)}"

    @property
    def _mover(self) -> int:
        if not self._session.position.live[0]:
            raise InputError("The game is over.")
        return int(self._session.position.status.to_play[0])

    def _read_board(self) -> int:
        """Stones come in any order: 1 marks ours, and 2 the other's. Return our seat."""
        lines = list(iter(self._next_line, "DONE"))  # all of them, even if one is wrong
        stones = [_numbers(line) for line in lines if line]
        own, other = ([s[:2] for s in stones if s[2:] == [owner]] for owner in (1, 2))
        if len(own) + len(other) < len(stones):
            raise InputError("A stone must be x,y,1 or x,y,2.")
        seat = int(len(own) < len(other))
        self._session.restart(PositionBatch.initial(self._game, 1))
        for pair in zip_longest(*((other, own) if seat else (own, other))):
            for mover, place in enumerate(pair):
                if place:
                    self._play(mover, place)
        return seat

    def _next_line(self) -> str:
        if (line := self._console.read_line()) is None or line.strip().upper() == "END":
            raise EOFError
        return line.strip().upper()

    def _cell(self, place: list[int]) -> int:
        if len(place) != 2 or max(place) >= self._size:
            raise InputError(f"A move must be x,y, with each below {self._size}.")
        return place[1] * self._size + place[0]

    def _turn_of(self, seat: int) -> PositionBatch:
        return self._session.position if self._mover == seat else self._session.with_turn(seat)

    def _play(self, seat: int, place: list[int]) -> None:
        position = self._turn_of(seat)
        cell = self._cell(place)
        if not position.status.legal[0, cell]:
            raise InputError(f"{place[0]},{place[1]} is not a legal move.")
        self._session.play(position, cell)

    def _move(self, seat: int) -> str:
        rule = self._game.rules.engine_options.get("rule")
        if rule is not None and self._facts.get("rule", rule) != rule:
            raise InputError(f"This model plays only rule {rule}: {self._name}.")
        position = self._turn_of(seat)
        move = self._session.choose(position, self._seconds()).move
        self._session.play(position, move)
        for line in self._said.getvalue().splitlines():
            self._console.write(f"MESSAGE {line}\r\n")
        self._said.seek(0)
        self._said.truncate()
        return f"{move % self._size},{move // self._size}"

    def _seconds(self) -> float | None:
        """Limits are in milliseconds. For a match, 0 means none."""
        facts = self._facts
        limits = list[float]()
        if "timeout_turn" in facts:
            limits.append(facts["timeout_turn"])
        if facts.get("timeout_match", "time_left" in facts):
            left = facts.get("time_left", facts.get("timeout_match", 0))
            limits.append(left / self._session.most_moves_left)
        return with_margin(min(limits) / 1000) if limits else None


def _numbers(text: str) -> list[int]:
    if not re.fullmatch(r"[0-9]{1,9}(\s*,\s*[0-9]{1,9})*", text):
        raise InputError(f"Expected numbers with commas between them, not {brief(text)}.")
    return list(map(int, text.split(",")))
