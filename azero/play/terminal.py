"""A game at a prompt."""

from collections.abc import Callable

from azero.agent.agent import Agent
from azero.authoring.display.move_list import MoveList, walk
from azero.authoring.display.scene import Renderer, winners
from azero.authoring.display.seat_view import UNSEEN, SeatRenderer
from azero.authoring.display.text import draw
from azero.core.limits import MAX_SIMS
from azero.core.seeds import derive_all
from azero.core.system import shows_colour
from azero.errors import InputError, Terminated, suggestion
from azero.game.hidden import is_hidden
from azero.game.moves import choices, split_moves
from azero.game.spec import CHANCE, OVER
from azero.play.reply import reply
from azero.players.analysis import analyze_position
from azero.players.api import LoadedPlayer
from azero.players.handicap import level_player
from azero.players.levels import ANALYSIS_SIMS, LEVELS, Level, choose_level
from azero.players.search import model_player

_MOVES_HINTED = 5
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
        self._agent = agent
        self._frozen = agent.freeze()
        self._seed = seed
        self._whole_view = Renderer(agent.game)
        self._seat_view: SeatRenderer | None = None  # with hidden information
        self._opponent = self._at(level)
        self._adviser = model_player(agent, ANALYSIS_SIMS, frozen=self._frozen)
        names = split_moves(MoveList.start(agent.game).position, moves)
        self._records = list(walk(agent.game, names))
        self._shown: MoveList | None = None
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
        """Play until `quit`, the end of input, or Ctrl-C twice in a row."""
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
    def _record(self) -> MoveList:
        return self._records[-1]

    @property
    def _renderer(self) -> Renderer:
        is_over = self._record.to_play == OVER
        return self._seat_view if self._seat_view and not is_over else self._whole_view

    def _at(self, level: Level) -> LoadedPlayer:
        return LoadedPlayer(level_player(self._agent, level, frozen=self._frozen))

    def _advance(self, opponent: LoadedPlayer) -> None:
        """Let the model move until it is the person's turn, or the game is over."""
        while (mover := self._record.to_play) not in (self._seat, OVER):
            self._records.append(self._record.play(reply(self._record, opponent, self._seed)))
            who = "Chance" if mover == CHANCE else self._renderer.marks[mover]
            verb = "gives" if mover == CHANCE else "plays"
            move = self._record.moves[-1]
            if self._seat_view and self._record.to_play != OVER:
                move = self._seat_view.last_move(self._records[-2], self._record)
            is_unseen = self._seat_view and move == UNSEEN
            print(f"{who} has moved." if is_unseen else f"{who} {verb} {move}.")
        if self._shown is not self._record:
            self._records[-1] = self._record.as_people_count()
            self._shown = self._record
            self._show()

    def _show(self) -> None:
        record = self._record
        in_colour = shows_colour()
        print(f"\n{draw(self._renderer, self._renderer.scene(record), in_colour)}\n")
        options = self._renderer.options(record)
        off_board = [option.name for option in options if not option.path]
        if record.to_play == OVER:
            print(f"{self._verdict()} The moves were: {' '.join(record.moves)}")
        elif len(off_board) == len(options) or not self._renderer.has_coordinates:
            self._list_moves("")
        elif off_board:
            print("Besides the moves on the board:", *off_board)

    def _list_moves(self, _argument: str) -> None:
        options = self._renderer.options(self._record)
        if any(option.explanation for option in options):
            print(*(f"{o.name:>5}  {o.explanation or ''}" for o in options), sep="\n")
        else:
            print("Moves:", " ".join(option.name for option in options) or "none")

    def _verdict(self) -> str:
        marks = self._renderer.marks
        best = winners(self._record)
        position = self._record.position
        if position.cut_off()[0]:
            result = position.game.results.at_limit_in_words
            return f"The move limit has ended the game, which counts as {result}."
        if len(marks) == 1:
            return (
                f"Your result is {position.game.spec.in_units(position.status.returns[0, 0]):z.4g}."
            )
        if len(best) == len(marks):
            return "It is a draw."
        names = " and ".join(marks[seat] for seat in best)
        if len({position.game.results.teams[seat] for seat in best}) > 1:
            return f"{names} share first place."
        return "You win." if self._seat in best else f"{names} win{'s' * (len(best) == 1)}."

    def _prompt(self) -> str:
        if self._record.to_play == OVER:
            return "new, undo or quit"
        return f"Your move as {self._renderer.marks[self._seat]}"

    def _obey(self, text: str) -> bool:
        """Return False to leave. A legal move goes before a command of the same name."""
        word, _, argument = text.lower().partition(" ")
        if text.lower() in map(str.lower, choices(self._record.position)):
            self._records.append(self._record.play(text))
        elif word in ("quit", "exit", "q"):
            return False
        elif word in self._commands:
            self._commands[word](argument.strip())
        elif text:
            try:
                self._record.play(text)
            except InputError as error:
                print(f"{error} Type help for the commands.")
        return True

    def _hint(self, _argument: str) -> None:
        view = analyze_position(self._adviser, self._record.position)
        spec = self._agent.game.spec
        outlook = f"a win chance of {(1 + view.value) / 2:.0%}"
        if spec.players == 1 or spec.result_range != (-1, 1):
            outlook = f"an expected result of {view.value:z.3g}"
        if self._seat_view:
            mix = ", ".join(f"{move.move} {move.prior:.0%}" for move in view.moves[:_MOVES_HINTED])
            print(f"The model would draw its move from: {mix}. It sees {outlook}.")
        else:
            print(f"Try {view.best}, for {outlook}. Best line: {' '.join(view.line)}")

    def _undo(self, _argument: str) -> None:
        own = [i for i, record in enumerate(self._records[:-1]) if record.to_play == self._seat]
        if not own:
            raise InputError("You have made no move to take back.")
        del self._records[own[-1] + 1 :]

    def _new(self, _argument: str) -> None:
        self._records = [MoveList.start(self._agent.game)]
        self._seed = int(derive_all(self._seed, -1)[0])

    def _take_seat(self, text: str) -> None:
        marks = self._whole_view.marks
        seats = {str(name).lower(): i for i, mark in enumerate(marks) for name in (mark, i)}
        if text.lower() not in seats:
            raise InputError(f"There is no seat '{text}'. {suggestion('', seats)}")
        self._seat = seats[text.lower()]
        if self._seat_view and self._seat_view.seat != self._seat:
            print("This game has secrets, so a new one begins.")
            self._new("")
        if is_hidden(self._agent.game):
            self._seat_view = SeatRenderer(self._agent.game, self._seat)

    def _set_level(self, name: str) -> None:
        self._opponent = self._at(choose_level(name, None, None, MAX_SIMS))
