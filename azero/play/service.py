"""The answers of the server, as plain data. Each follows from its request's list of moves."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from threading import Lock
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from azero.agent.players import agent_player
from azero.game.base import OVER
from azero.game.layout import Columns
from azero.game.positions import Positions
from azero.limits import MAX_SEED, MAX_SERVED_MOVES, MAX_SERVED_SECONDS, MAX_SERVED_SIMS
from azero.play.levels import ANALYSIS_LEVEL, DEFAULT_LEVEL, LEVELS, choose_level
from azero.play.line import Line, walk
from azero.play.opponent import Opponent
from azero.play.scene import Painter, winners
from azero.play.shelf import Shelf
from azero.settings import Settings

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

    def __init__(self, shelf: Shelf) -> None:
        self.game, self._shelf, self._painter = shelf.game, shelf, Painter(shelf.game)
        self._idle, self._lock = dict[object, Opponent](), Lock()

    def describe(self) -> Answer:
        layout, board = self._painter.layout, None
        if layout:
            board = {
                "rows": layout.rows,
                "columns": layout.columns,
                "look": self.game.rules.look,
                "drops": isinstance(layout, Columns),
                "column_names": layout.column_names if self._painter.has_coordinates else None,
            }
        return {
            "name": self.game.spec.name,
            "marks": self._painter.marks,
            "board": board,
            "models": self._shelf.names(),
            "levels": list(LEVELS),
            "level": DEFAULT_LEVEL,
        }

    def position(self, question: Question) -> Answer:
        line = self._line(question)
        scene, is_over = self._painter.scene(line), line.to_play == OVER
        pieces = [piece._asdict() if piece else None for piece in scene.pieces or ()]
        return scene._asdict() | {
            "pieces": pieces or None,
            "moves": line.moves,
            "movers": line.movers,
            "to_play": line.to_play,
            "legal": [option._asdict() for option in self._painter.options(line)],
            "result": line.position.status.returns[0].tolist() if is_over else None,
            "winners": winners(line) if is_over else None,
        }

    def move(self, question: Question) -> Answer:
        with self._opponent(question, DEFAULT_LEVEL) as opponent:
            return {"move": opponent.move(self._line(question), question.seed)}

    def analysis(self, question: Question) -> Answer:
        with self._opponent(question, ANALYSIS_LEVEL) as opponent:
            view = opponent.analyze(self._line(question))
        return view._asdict() | {"moves": [move._asdict() for move in view.moves]}

    def chart(self, question: Question) -> Answer:
        """Each seat's value in each position from the `first` on. None where chance is to play."""
        agent, frozen = self._shelf.get(question.model)
        lines = list(islice(walk(self.game, question.moves), question.first, None))
        values = [
            line.position.status.returns[0].tolist() if line.to_play == OVER else None
            for line in lines
        ]
        if rows := [row for row, line in enumerate(lines) if line.to_play >= 0]:
            sims = min(_CHART_SIMS, MAX_SERVED_SIMS // len(rows))
            search = agent_player(agent, sims, frozen=frozen).new_search()
            positions = Positions.join([lines[row].position for row in rows])
            found = search(positions, np.add(rows, question.first))
            for row, own in zip(rows, found.values.tolist(), strict=True):
                values[row] = own
        return {"values": values}

    def _line(self, question: Question) -> Line:
        return deque(walk(self.game, question.moves), maxlen=1)[0]

    @contextmanager
    def _opponent(self, question: Question, default_level: str) -> Iterator[Opponent]:
        """One that no other request holds: the tab's own from before, or else a new one."""
        name = question.level or default_level
        level = choose_level(name, question.sims, question.seconds, MAX_SERVED_SIMS)
        level = level._replace(seconds=level.seconds or MAX_SERVED_SECONDS)
        key = question.tab, question.model, level
        with self._lock:
            kept = self._idle.pop(key, None)
        yield (opponent := kept or Opponent(*self._shelf.get(question.model), level))
        if question.tab:
            with self._lock:
                self._idle[key] = opponent
                if len(self._idle) > _TREES_KEPT:
                    del self._idle[next(iter(self._idle))]
