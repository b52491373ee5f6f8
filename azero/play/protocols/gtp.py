"""The engine's side of the Go Text Protocol, version 2. The first seat is Black."""

import inspect
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version

from azero.authoring import notation
from azero.authoring.display.move_list import MoveList
from azero.authoring.display.scene import Renderer
from azero.authoring.display.text import draw
from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.play.protocols.clock import Clock
from azero.play.protocols.console import Console
from azero.play.protocols.gtp_analysis import analysis_arguments, info_line, report_until_input
from azero.play.protocols.gtp_arguments import (
    SYNTAX,
    CommandError,
    handicap_cells,
    real,
    seat_of,
    whole,
    words_of,
)
from azero.play.protocols.session import Session
from azero.players.analysis import Analysis

_COMMANDS = """boardsize clear_board final_score genmove known_command komi list_commands
lz-analyze lz-genmove_analyze name play protocol_version quit showboard time_left time_settings undo
version""".split()  # noqa: SIM905
_GO_COMMANDS = "final_status_list", "fixed_handicap", "place_free_handicap", "set_free_handicap"


class GtpServer:
    """Each command is the method of its name. It takes the words, and returns its answer."""

    def __init__(self, session: Session, console: Console) -> None:
        self._session = session
        self._console = console
        self._kind = self._game.rules.engine_game
        names = [*_COMMANDS, *_GO_COMMANDS * (self._kind.lower() == "go")]
        names += ["list_games", "set_game"] * bool(self._kind)
        self._commands: dict[str, Callable[..., str | None]] = {
            name: getattr(self, name.replace("-", "_")) for name in sorted(names)
        }
        self._time_control: Clock | None = None
        self._has_quit = False
        self.clear_board()

    @property
    def _game(self) -> Game:
        return self._session.game

    def run(self) -> None:
        while not self._has_quit and (line := self._console.read_line()) is not None:
            if words := words_of(line):
                self._id = words.pop(0) if words[0].isdecimal() else ""
                self._console.write(self._answer(*words or [""]))

    def _answer(self, name: str, *arguments: str) -> str:
        self._has_begun = False
        try:
            if not (command := self._commands.get(name.lower())):
                raise CommandError("unknown command")
            try:
                inspect.signature(command).bind(*arguments)
            except TypeError:
                raise CommandError(SYNTAX) from None
            answer = command(*arguments) or ""
        except (CommandError, InputError) as error:
            return f"?{self._id} {error}\n\n"
        return f"{answer}\n" if self._has_begun else f"={self._id} {answer}\n\n"

    def _begin_answer(self) -> None:
        self._console.write(f"={self._id} \n")
        self._has_begun = True

    def _change_rules(self, refusal: str, **options: object) -> None:
        try:
            self._session.change_rules(**options)
        except InputError as error:
            print(f"azero: {error}", file=sys.stderr)
            raise CommandError(refusal) from None

    # About the engine

    def protocol_version(self) -> str:
        return "2"

    def name(self) -> str:
        return "azero"

    def version(self) -> str:
        """Lizzie reads the first word as the version of Leela Zero, whose analysis we give."""
        own = version("azero")
        return f"0.17 of Leela Zero's protocol, azero {own}" if self._kind == "Go" else own

    def known_command(self, name: str) -> str:
        return str(name.lower() in self._commands).lower()

    def list_commands(self) -> str:
        return "\n".join(self._commands)

    def list_games(self) -> str:
        return self._kind

    def quit(self) -> None:
        self._has_quit = True

    # Setting up

    def set_game(self, *name: str) -> None:
        if " ".join(name).lower() != self._kind.lower():
            raise CommandError("unsupported game")

    def boardsize(self, columns: str, rows: str = "") -> None:
        """Programs for Hex give both sides."""
        size = (whole(rows or columns), whole(columns))
        layout = self._game.spec.layout
        if not layout or size != (layout.rows, layout.columns):
            if size[0] != size[1]:
                raise CommandError("unacceptable size")
            self._change_rules("unacceptable size", size=size[0])
        self.clear_board()

    def clear_board(self) -> None:
        self._session.restart(PositionBatch.initial(self._game, 1))
        self._start_clocks()

    def komi(self, points: str) -> None:
        """Programs send one to any engine, so a game that has none ignores it."""
        komi = real(points)
        if komi != self._game.rules.engine_options.get("komi", komi):
            self._change_rules("unacceptable komi", komi=komi)

    def fixed_handicap(self, stones: str) -> str:
        cells = handicap_cells(notation.square_board(self._game, "A handicap").rows, whole(stones))
        return self._place_handicap(cells if len(cells) == whole(stones) else [])

    def place_free_handicap(self, stones: str) -> str:
        """The protocol lets an engine place fewer stones than it is asked for."""
        layout = notation.square_board(self._game, "A handicap")
        centre = layout.cells // 2
        count = whole(stones) * (whole(stones) < layout.cells)
        small = [centre + step * (layout.rows - 1) for step in (1, -1)][:count]
        return self._place_handicap(handicap_cells(layout.rows, count) or small)

    def set_free_handicap(self, *vertices: str) -> None:
        size = notation.square_board(self._game, "A handicap").cells
        by_name = {self._game.names.for_engines(cell).lower(): cell for cell in range(size)}
        cells = {by_name[name] for name in map(str.lower, vertices) if name in by_name}
        if not 2 <= len(cells) == len(vertices) < size:
            raise CommandError("bad vertex list")
        self._place_handicap(list(cells))

    def _place_handicap(self, cells: list[int]) -> str:
        if len(cells) < 2:
            raise CommandError("invalid number of stones")
        if {0, 1} & set(notation.pieces(self._session.position)):
            raise CommandError("board not empty")
        self._session.restart(notation.set_up(self._session.position, dict.fromkeys(cells, 0), 1))
        return " ".join(map(self._game.names.for_engines, cells))

    # Time

    def time_settings(self, main: str, period: str, stones: str) -> None:
        clock = Clock(real(main), real(period), whole(stones))
        self._time_control = None if clock.period > 0 and not clock.period_moves else clock
        self._start_clocks()

    def time_left(self, colour: str, seconds: str, stones: str) -> None:
        seat = seat_of(colour)
        left = real(seconds)
        moves = whole(stones)
        if clock := self._clocks.get(seat) or (left and Clock(0)):
            self._clocks[seat] = replace(clock, left=left, moves_due=moves)

    def _start_clocks(self) -> None:
        control = self._time_control
        self._clocks = {seat: replace(control) for seat in (0, 1)} if control else {}

    # Playing

    def play(self, colour: str, vertex: str) -> None:
        session = self._session
        seat = seat_of(colour)
        vertex = vertex.lower()
        is_hex = self._kind.lower() == "hex"
        if vertex == "resign" or (is_hex and vertex == "swap-sides"):
            session.note_move()
        elif is_hex and vertex == notation.SWAP:
            session.note_move(notation.after_swap(session.position)[1])
        else:
            position = session.with_turn(seat)
            moves = notation.legal_moves_by_spelling(position, self._game.names.for_engines)
            if vertex in moves:
                session.play(position, moves[vertex])
            elif vertex == "pass" and not position.live[0]:
                session.note_move()
            else:
                raise CommandError("illegal move")

    def genmove(self, colour: str) -> str:
        return self._make_move(seat_of(colour))[0]

    def _make_move(self, seat: int) -> tuple[str, Analysis | None]:
        session = self._session
        started = time.perf_counter()
        if not session.position.live[0] or not (position := session.with_turn(seat)).live[0]:
            if notation.pass_move(self._game) is None:
                return "resign", None
            session.note_move()
            return "pass", None
        clock = self._clocks.get(seat)
        seconds = clock.seconds_for_move(session.most_moves_left) if clock else None
        choice = session.choose(position, seconds)
        if clock:
            clock.charge(time.perf_counter() - started)
        if choice.is_clearly_lost:
            return "resign", choice.analysis
        session.play(position, choice.move)
        return self._game.names.for_engines(choice.move), choice.analysis

    def undo(self) -> None:
        if len(self._session.positions) == 1:
            raise CommandError("cannot undo")
        self._session.undo()

    # Looking at the game

    def showboard(self) -> str:
        renderer = Renderer(self._game)
        scene = renderer.scene(MoveList((), (), self._session.position, None))
        lines = draw(renderer, scene, in_colour=False).splitlines()
        return "\n".join(["", *filter(str.strip, lines)])  # an empty line would end the answer

    def final_score(self) -> str:
        if not (result := notation.result_text(notation.adjudicated(self._session.position))):
            raise CommandError("cannot score")
        return result

    def final_status_list(self, status: str) -> str:
        """Stones in seki count as alive."""
        position = self._session.position
        dead = notation.removed_cells(position, notation.adjudicated(position))
        stones = [cell for cell, piece in enumerate(notation.pieces(position)) if piece in (0, 1)]
        by_status = {"alive": sorted({*stones} - {*dead}), "dead": dead, "seki": []}
        if status.lower() not in by_status:
            raise CommandError(SYNTAX)
        return "\n".join(map(self._game.names.for_engines, by_status[status.lower()]))

    def lz_analyze(self, *words: str) -> None:
        seat, seconds = analysis_arguments(words)
        session = self._session
        position = session.position if seat is None else session.with_turn(seat)
        self._begin_answer()
        report_until_input(session, position, self._console, seconds)

    def lz_genmove_analyze(self, *words: str) -> str:
        """Report what the search for the move found, and then the move."""
        seat = analysis_arguments(words)[0]
        mover = int(self._session.position.status.to_play[0])
        move, analysis = self._make_move(max(0, mover) if seat is None else seat)
        self._begin_answer()
        return f"{info_line(self._game, analysis) if analysis else ''}play {move}\n"
