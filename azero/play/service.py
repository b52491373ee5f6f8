"""The answers of the server, as plain data. Each follows from its request's list of moves."""

from collections import deque
from dataclasses import replace
from itertools import islice
from threading import Lock
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from azero.authoring.display.move_list import MoveList, walk
from azero.authoring.display.scene import Renderer, winners
from azero.core.limits import MAX_SEED, MAX_SERVED_MOVES, MAX_SERVED_SECONDS, MAX_SERVED_SIMS
from azero.core.settings import Settings
from azero.game.batch import PositionBatch
from azero.game.layout import Columns
from azero.game.spec import OVER
from azero.play.catalogue import ModelCatalogue
from azero.play.reply import reply
from azero.players.analysis import analyze_position
from azero.players.api import LoadedPlayer
from azero.players.handicap import level_player
from azero.players.levels import ANALYSIS_SIMS, DEFAULT_LEVEL, LEVELS, Level, choose_level
from azero.players.search import model_player

_TREES_KEPT = 16
_CHART_SIMS = 32

Answer = dict[str, Any]


class Question(Settings, frozen=True):
    moves: Annotated[list[str], Meta(max_length=MAX_SERVED_MOVES)]
    model: str | None = None
    level: str | None = None
    sims: int | None = None
    seconds: Annotated[float, Meta(gt=0, le=MAX_SERVED_SECONDS)] | None = None
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] = 0
    tab: Annotated[str, Meta(max_length=64)] = ""  # requests that share one may share a tree
    first: Annotated[int, Meta(ge=0, le=MAX_SERVED_MOVES)] = 0  # of the chart's positions


class Service:
    """Threads may share it, if they may share its game."""

    def __init__(self, catalogue: ModelCatalogue) -> None:
        self.game = catalogue.game
        self._catalogue = catalogue
        self._renderer = Renderer(self.game)
        self._idle = dict[object, LoadedPlayer]()
        self._lock = Lock()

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
            "board": board,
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
        record = self._record(question)
        scene = self._renderer.scene(record)
        is_over = record.to_play == OVER
        pieces = [piece._asdict() if piece else None for piece in scene.pieces or ()]
        return scene._asdict() | {
            "pieces": pieces or None,
            "moves": record.moves,
            "movers": record.movers,
            "to_play": record.to_play,
            "legal": [option._asdict() for option in self._renderer.options(record)],
            "must_pass": self._renderer.must_pass(record.position),
            "has_passed": bool(record.decision and self._renderer.must_pass(record.decision)),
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
        player = player or LoadedPlayer(level_player(agent, level, frozen=frozen))
        move = reply(self._record(question), player, question.seed)
        if question.tab:
            with self._lock:
                self._idle[key] = player
                if len(self._idle) > _TREES_KEPT:
                    del self._idle[next(iter(self._idle))]
        return {"move": move}

    def analysis(self, question: Question) -> Answer:
        is_set = question.level or question.seconds or question.sims is not None
        level = _level(question) if is_set else Level(ANALYSIS_SIMS, MAX_SERVED_SECONDS)
        agent, frozen = self._catalogue.get(question.model)
        player = replace(model_player(agent, level.sims, frozen=frozen), seconds=level.seconds)
        return analyze_position(player, self._record(question).position).as_dict()

    def chart(self, question: Question) -> Answer:
        """Give each seat's value in each position from the `first` on, or None at a roll."""
        agent, frozen = self._catalogue.get(question.model)
        records = list(islice(walk(self.game, question.moves), question.first, None))
        values = list(map(self._result, records))
        if rows := [row for row, record in enumerate(records) if record.to_play >= 0]:
            sims = min(_CHART_SIMS, MAX_SERVED_SIMS // len(rows))
            player = model_player(agent, sims, frozen=frozen)
            positions = PositionBatch.join([records[row].position for row in rows])
            found = player.new_search()(positions, np.add(rows, question.first))
            for row, own in zip(rows, player.in_units(found.values).tolist(), strict=True):
                values[row] = own
        return {"values": values}

    def _result(self, record: MoveList) -> list[float] | None:
        results = self.game.spec.in_units(record.position.status.returns[0])
        return list(results.tolist()) if record.to_play == OVER else None

    def _record(self, question: Question) -> MoveList:
        return deque(walk(self.game, question.moves), maxlen=1)[0]


def _level(question: Question) -> Level:
    name = question.level or DEFAULT_LEVEL
    level = choose_level(name, question.sims, question.seconds, MAX_SERVED_SIMS)
    return level._replace(seconds=level.seconds or MAX_SERVED_SECONDS)
