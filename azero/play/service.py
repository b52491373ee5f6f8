"""The answers of the server, as plain data. Each follows from its request's list of moves."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise, starmap
from threading import Lock
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta

from azero.authoring.display.move_list import MoveList, walk
from azero.authoring.display.scene import Renderer, winners
from azero.authoring.display.seat_view import SeatRenderer
from azero.core.limits import MAX_SEED, MAX_SERVED_MOVES, MAX_SERVED_SECONDS, MAX_SERVED_SIMS
from azero.core.settings import Settings
from azero.errors import InputError, RulesError
from azero.game.batch import PositionBatch
from azero.game.hidden import is_hidden
from azero.game.layout import Columns
from azero.game.spec import OVER
from azero.play.catalogue import ModelCatalogue
from azero.play.lanes import should_stop
from azero.play.reply import reply
from azero.play.sealing import SealedGame, is_seal, new_key
from azero.players.analysis import analyze_position
from azero.players.api import LoadedPlayer
from azero.players.handicap import level_player
from azero.players.levels import ANALYSIS_SIMS, DEFAULT_LEVEL, LEVELS, Level, choose_level
from azero.players.search import model_player

_TREES_KEPT = 3
_SHORT_SEARCH = 500  # simulations. Only such a search keeps its tree, since a long one's is large
_CHART_SIMS = 32
_CACHE_MEGABYTES = 4  # enough for one position at a time

Answer = dict[str, Any]


class Question(Settings, frozen=True):
    moves: Annotated[list[str], Meta(max_length=MAX_SERVED_MOVES)]
    game: str | None = None  # its name, for a client that must not be answered for another
    model: str | None = None
    level: str | None = None
    sims: int | None = None
    seconds: Annotated[float, Meta(gt=0, le=MAX_SERVED_SECONDS)] | None = None
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] = 0
    tab: Annotated[str, Meta(max_length=64)] = ""  # requests that share one may share a tree
    # With hidden information, the person's. None watches the game, and sees everything.
    seat: Annotated[int, Meta(ge=0)] | None = 0
    first: Annotated[int, Meta(ge=0, le=MAX_SERVED_MOVES)] = 0  # of the chart's positions


class _Line(NamedTuple):
    """The game of a request."""

    records: list[MoveList]  # the start, and the game after each move
    sealed: SealedGame | None = None
    seat_view: SeatRenderer | None = None  # while there are secrets to keep

    def is_known(self, record: MoveList) -> bool:
        """Whether the person may know what the mover there sees."""
        return not self.seat_view or record.to_play == self.seat_view.seat


class Service:
    """Threads may share it, if they may share its game."""

    def __init__(self, catalogue: ModelCatalogue) -> None:
        self.game = catalogue.game
        self._catalogue = catalogue
        self._renderer = Renderer(self.game)
        self._idle = dict[object, LoadedPlayer]()
        self._lock = Lock()
        self._key = new_key()
        seats = range(self.game.spec.players) if is_hidden(self.game) else ()
        self._seat_views = [SeatRenderer(self.game, seat) for seat in seats]

    @contextmanager
    def keeping_secrets(self) -> Iterator[None]:
        """A fault of the rules names the moves that led to it."""
        try:
            yield
        except RulesError as error:
            if not self._seat_views:
                raise
            logging.getLogger("azero").error("%s", error)
            raise RulesError(
                error.method, "has failed.", "The server's terminal says where"
            ) from None

    def is_long(self, route: str, question: Question) -> bool:
        if route == "position":
            return False
        if route == "chart":
            return _CHART_SIMS * (len(question.moves) - question.first) > _SHORT_SEARCH
        return (_level if route == "move" else _analysis_level)(question).sims > _SHORT_SEARCH

    def describe(self) -> Answer:
        layout = self._renderer.layout
        board = None
        if layout:
            board = {
                "rows": layout.rows,
                "columns": layout.columns,
                "look": self.game.rules.look,
                "drops": isinstance(layout, Columns),
                "column_names": layout.column_names if self._renderer.has_coordinates else None,
                "row_names": layout.row_names,
                "holes": self._renderer.holes,
            }
        return {
            "name": self.game.spec.name,
            "marks": self._renderer.marks,
            "teams": self.game.results.teams,
            "board": board,
            "hidden": is_hidden(self.game),
            "models": self._catalogue.names(),
            "levels": list(LEVELS),
            "level": DEFAULT_LEVEL,
            "analysis": {
                "sims": ANALYSIS_SIMS,
                "seconds": MAX_SERVED_SECONDS,
                "chart_sims": _CHART_SIMS,
            },
            "result_range": self.game.spec.result_range,
            "warnings": self._catalogue.get(None)[0].warnings,
        }

    def position(self, question: Question) -> Answer:
        line = self._line(question)
        record = line.records[-1]
        renderer = line.seat_view or self._renderer
        scene = renderer.scene(record)
        moves = labels = list(record.moves)
        if line.seat_view:
            pairs = zip(question.moves, record.moves, strict=True)
            moves = [given if is_seal(given) else name for given, name in pairs]
            labels = list(starmap(line.seat_view.last_move, pairwise(line.records)))
        is_over = record.to_play == OVER
        pieces = [piece._asdict() if piece else None for piece in scene.pieces or ()]
        options = renderer.options(record)
        return scene._asdict() | {
            "pieces": pieces or None,
            "moves": moves,
            "labels": labels,
            "movers": record.movers,
            "to_play": record.to_play,
            "legal": [option._asdict() for option in options],
            "reasons": renderer.reasons(record, options),
            "must_pass": renderer.must_pass(record.position),
            "has_passed": bool(record.decision and renderer.must_pass(record.decision)),
            "cut_off": (is_cut_off := bool(record.position.cut_off()[0])),
            "counts_as": record.position.game.results.at_limit_in_words if is_cut_off else None,
            "result": self._result(record),
            "winners": winners(record) if is_over else None,
        }

    def move(self, question: Question) -> Answer:
        """A tab gets its player back, with its tree, unless another request is using it."""
        level = _level(question)
        key = question.tab, question.model, level
        with self._lock:
            player = self._idle.pop(key, None)
        agent, frozen = self._catalogue.get(question.model)
        player = player or LoadedPlayer(
            level_player(agent, level, frozen=frozen, cache_megabytes=_CACHE_MEGABYTES),
            0,
            should_stop,
        )
        line = self._line(question)
        record = line.records[-1]
        move = reply(record, player, line.sealed.seed if line.sealed else question.seed)
        if line.sealed and not line.is_known(record):
            move = line.sealed.seal(move)
        if question.tab and level.sims <= _SHORT_SEARCH:
            with self._lock:
                self._idle[key] = player
                if len(self._idle) > _TREES_KEPT:
                    del self._idle[next(iter(self._idle))]
        return {"move": move}

    def analysis(self, question: Question) -> Answer:
        level = _analysis_level(question)
        agent, frozen = self._catalogue.get(question.model)
        player = replace(
            model_player(agent, level.sims, frozen=frozen, cache_megabytes=_CACHE_MEGABYTES),
            seconds=level.seconds,
        )
        line = self._line(question)
        if not line.is_known(line.records[-1]):
            raise InputError("This game has secrets, so there is an analysis only on your turn.")
        return analyze_position(player, line.records[-1].position, should_stop).as_dict()

    def chart(self, question: Question) -> Answer:
        """Give each seat's value in each position from the `first` on, or None if it is unknown."""
        agent, frozen = self._catalogue.get(question.model)
        line = self._line(question)
        records = line.records[question.first :]
        values = list(map(self._result, records))
        rows = [row for row, own in enumerate(records) if own.to_play >= 0 and line.is_known(own)]
        if rows:
            sims = min(_CHART_SIMS, MAX_SERVED_SIMS // len(rows))
            player = model_player(agent, sims, frozen=frozen, cache_megabytes=_CACHE_MEGABYTES)
            positions = PositionBatch.join([records[row].position for row in rows])
            found = player.new_search(should_stop)(positions, np.add(rows, question.first))
            for row, own in zip(rows, player.in_units(found.values).tolist(), strict=True):
                values[row] = own
        return {"values": values}

    def _result(self, record: MoveList) -> list[float] | None:
        results = self.game.spec.in_units(record.position.status.returns[0])
        return list(results.tolist()) if record.to_play == OVER else None

    def _line(self, question: Question) -> _Line:
        if question.game not in (None, name := self.game.spec.name):
            raise InputError(f"This game is of {question.game}, and the server now plays {name}.")
        seat = question.seat
        if not self._seat_views or seat is None:
            *earlier, last = walk(self.game, question.moves)
            return _Line([*earlier, last.as_people_count()])
        if seat >= len(self._seat_views):
            raise InputError(f"There is no seat {seat}. The last is {len(self._seat_views) - 1}.")
        sealed = SealedGame(self.game, self._key, seat, question.seed, question.moves)
        is_over = sealed.records[-1].to_play == OVER
        return _Line(sealed.records, sealed, None if is_over else self._seat_views[seat])


def _level(question: Question) -> Level:
    name = question.level or DEFAULT_LEVEL
    level = choose_level(name, question.sims, question.seconds, MAX_SERVED_SIMS)
    return level._replace(seconds=level.seconds or MAX_SERVED_SECONDS)


def _analysis_level(question: Question) -> Level:
    is_set = question.level or question.seconds or question.sims is not None
    return _level(question) if is_set else Level(ANALYSIS_SIMS, MAX_SERVED_SECONDS)
