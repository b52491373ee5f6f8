"""A game at a prompt."""

import os
import sys
from collections.abc import Callable

from azero.agent.agent import Agent
from azero.errors import InputError, Terminated, suggestion
from azero.game.base import CHANCE, OVER
from azero.game.positions import choices
from azero.limits import MAX_SIMS
from azero.play.drawing import draw
from azero.play.levels import ANALYSIS_LEVEL, LEVELS, Level, choose_level
from azero.play.line import Line, walk
from azero.play.opponent import Opponent
from azero.play.scene import Painter, winners
from azero.seeds import derive_all

_HELP = f"""Type a move, or one of these:
  moves         list the legal moves
  hint          show the best move
  undo          take back your last move
  new           start again
  seat SEAT     play another seat from here on
  level LEVEL   {", ".join(LEVELS)}
  quit          leave"""


class Terminal:
    """The person has one seat, and the model all the others."""

    def __init__(self, agent: Agent, level: Level, seat: str, moves: str, seed: int) -> None:
        self._agent, self._frozen, self._seed = agent, agent.freeze(), seed
        self._painter, self._opponent = Painter(agent.game), self._at(level)
        self._adviser = self._at(LEVELS[ANALYSIS_LEVEL])
        self._lines = list(walk(agent.game, moves.replace(",", " ").split()))
        self._shown: Line | None = None
        self._commands: dict[str, Callable[[str], object]] = {
            "moves": self._list_moves,
            "hint": self._hint,
            "undo": self._undo,
            "new": self._new,
            "seat": self._take_seat,
            "level": self._set_level,
            "help": lambda _: print(_HELP),
        }
        self._take_seat(seat)

    def run(self) -> None:
        """Until `quit`, the end of input, or Ctrl-C twice in a row."""
        was_interrupted = False
        while True:
            try:
                self._advance(self._at(Level(0)) if was_interrupted else self._opponent)
                text = input(f"{self._prompt()}> ").strip()
                was_interrupted = False
                if not self._obey(text):
                    return
            except EOFError:
                print()
                return
            except UnicodeDecodeError:
                print("That is not text.")
            except InputError as error:
                print(error)
            except KeyboardInterrupt as stop:
                if was_interrupted or isinstance(stop, Terminated):
                    raise
                was_interrupted = True
                print("\nTo leave, type quit, or press Ctrl-C again.")

    @property
    def _line(self) -> Line:
        return self._lines[-1]

    def _at(self, level: Level) -> Opponent:
        return Opponent(self._agent, self._frozen, level)

    def _advance(self, opponent: Opponent) -> None:
        """Until it is the person's turn, or the game is over."""
        while (mover := self._line.to_play) not in (self._seat, OVER):
            self._lines.append(self._line.play(opponent.move(self._line, self._seed)))
            who = "Chance gives" if mover == CHANCE else f"{self._painter.marks[mover]} plays"
            print(f"{who} {self._line.moves[-1]}.")
        if self._shown is not self._line:
            self._shown = self._line
            self._show()

    def _show(self) -> None:
        line, in_colour = self._line, sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        print(f"\n{draw(self._painter, self._painter.scene(line), in_colour)}\n")
        is_on_board = all(option.path for option in self._painter.options(line))
        if line.to_play == OVER:
            print(f"{self._verdict()} The moves were: {' '.join(line.moves)}")
        elif not (is_on_board and self._painter.has_coordinates):
            self._list_moves("")

    def _list_moves(self, _argument: str) -> None:
        options = self._painter.options(self._line)
        if any(option.explanation for option in options):
            print(*(f"{o.name:>5}  {o.explanation or ''}" for o in options), sep="\n")
        else:
            print("Moves:", " ".join(option.name for option in options) or "none")

    def _verdict(self) -> str:
        marks, best = self._painter.marks, winners(self._line)
        if len(marks) == 1:
            return f"Your result is {self._line.position.status.returns[0, 0]:+z.2f}."
        if len(best) == len(marks):
            return "It is a draw."
        return "You win." if self._seat in best else f"{marks[best[0]]} wins."

    def _prompt(self) -> str:
        if self._line.to_play == OVER:
            return "new, undo or quit"
        return f"Your move as {self._painter.marks[self._seat]}"

    def _obey(self, text: str) -> bool:
        """False to leave. A legal move goes before a command of the same name."""
        word, _, argument = text.lower().partition(" ")
        if text.lower() in map(str.lower, choices(self._line.position)):
            self._lines.append(self._line.play(text))
        elif word in ("quit", "exit", "q"):
            return False
        elif word in self._commands:
            self._commands[word](argument.strip())
        elif text:
            try:
                self._line.play(text)
            except InputError as error:
                print(f"{error} Type help for the commands.")
        return True

    def _hint(self, _argument: str) -> None:
        view = self._adviser.analyze(self._line)
        print(f"Try {view.best}, for a win chance of {(1 + view.value) / 2:.0%}.", end=" ")
        print(f"Best line: {' '.join(view.line)}")

    def _undo(self, _argument: str) -> None:
        own = [i for i, line in enumerate(self._lines[:-1]) if line.to_play == self._seat]
        if not own:
            raise InputError("You have made no move to take back.")
        del self._lines[own[-1] + 1 :]

    def _new(self, _argument: str) -> None:
        self._lines, self._seed = [Line.start(self._agent.game)], int(derive_all(self._seed, -1)[0])

    def _take_seat(self, text: str) -> None:
        marks = self._painter.marks
        seats = {str(name).lower(): i for i, mark in enumerate(marks) for name in (mark, i)}
        if text.lower() not in seats:
            raise InputError(f"There is no seat '{text}'. {suggestion('', seats)}")
        self._seat = seats[text.lower()]

    def _set_level(self, name: str) -> None:
        self._opponent = self._at(choose_level(name, None, None, MAX_SIMS))
