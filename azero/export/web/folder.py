"""The files of a web player."""

import json
import math
import re
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from azero.agent.agent import Agent
from azero.agent.outputs import logits_and_value
from azero.core import files
from azero.core.outputs import Output
from azero.errors import InputError, brief
from azero.export.web.network import describe_network
from azero.export.web.recording import as_json, own_planes, record_games
from azero.game.hidden import is_hidden
from azero.game.layout import Paths
from azero.game.rules import FastRules
from azero.players.handicap import level_settings
from azero.players.levels import DEFAULT_LEVEL, LEVELS, Level

# Node takes only `.mjs` for a module, and a stock nginx serves only `.js` as a script.
_FILES = "player.mjs", "player.d.mts", "model.json", "weights.bin", "games.json"
_COPIES = {"player.js": "player.mjs", "player.d.ts": "player.d.mts"}
_SOURCES = resources.files("azero.export.web") / "js"
_MODULES = "kernel", "network", "game", "selection", "search", "levels", "replay"
_NO_CODE = re.compile(r"$|import |//|/\*\*|\*( |/|$)")
_HEADER = """\
// A player for a board game, from `azero export --web`. player.d.mts describes it.
// Its source, with comments, is in azero/export/web/js.
"""


def export_web(agent: Agent, folder: Path) -> dict[str, int]:
    """Write the files, and return the size of each. Others in the folder stay as they are."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--web must name a folder, and {folder} is a file.")
    output = Output(
        paths=[folder / name for name in (*_FILES, *_COPIES)],
        comment=lambda text: f"// {text}\n".encode(),
        signature=rb"// A player for a board game, from `azero export",
    )
    output.require_replaceable()
    network, weights = describe_network(logits_and_value(agent.network))
    games = record_games(agent)
    has_chance = any("chance" in step for steps in games for step in steps)
    model = {
        "formatVersion": files.FORMAT_VERSION,
        "game": _describe_game(agent) | {"hasChance": has_chance},
        "defaultLevel": DEFAULT_LEVEL,
        "levels": {name: _describe_level(agent, level) for name, level in LEVELS.items()},
        # Each of these holds from its number of simulations on.
        "searches": [_describe_level(agent, Level(sims)) for sims in (0, agent.search.puct_from)],
        "network": network,
        "weightBytes": len(weights),
    }
    contents = {
        "player.mjs": _as_one_module().encode(),
        "player.d.mts": (_SOURCES / "player.d.mts").read_bytes(),
        "model.json": json.dumps(model, separators=(",", ":")).encode(),
        "weights.bin": weights,
        "games.json": json.dumps(games, separators=(",", ":")).encode(),
    }
    output.write(*(contents[name] for name in (*_FILES, *_COPIES.values())))
    return {path.name: path.stat().st_size for path in output.paths}


def _as_one_module() -> str:
    """Join the modules, so that only the last one exports anything, and make them smaller."""
    *inner, last = ((_SOURCES / f"{name}.mjs").read_text("utf-8") for name in (*_MODULES, "player"))
    joined = "\n".join([*(re.sub("(?m)^export ", "", text) for text in inner), last])
    lines = (line.strip() for line in joined.splitlines())
    return _HEADER + "".join(f"{line}\n" for line in lines if not _NO_CODE.match(line))


def _describe_game(agent: Agent) -> dict[str, Any]:
    spec = agent.game.spec
    is_fast = isinstance(agent.game.rules, FastRules)
    *board, planes = spec.observation_shape
    paths = None
    if isinstance(layout := spec.layout, Paths):
        size = {"rows": layout.rows, "columns": layout.columns}
        paths = {**size, "words": list(layout.extra), "areNumbers": is_fast}
    views = spec.views and [
        {"cells": cells.tolist(), "actions": np.argsort(moves).tolist()}
        for cells, moves, _ in zip(*spec.views, strict=True)
    ]
    return {
        "name": spec.name,
        "players": spec.players,
        "actions": spec.actions,
        "maxMoves": spec.max_moves,
        "limitResult": agent.game.results.at_limit,
        "finalMoves": spec.final_moves,
        "resultRange": spec.result_range,
        "scale": agent.search.scale._asdict(),
        "cells": math.prod(board),
        "columns": board[1] if board else None,
        "planes": planes,
        "ownPlanes": own_planes(agent.game),
        "moves": _listed_moves(spec.moves) if spec.moves and not is_fast else None,
        "paths": paths,
        "views": views,
    }


def _listed_moves(moves: list[Any]) -> list[Any]:
    seen = dict[str, Any]()
    for move in moves:
        if (first := seen.setdefault(text := json.dumps(as_json(move)), move)) != move:
            raise InputError(
                f"The moves {brief(first)} and {brief(move)} would both be {text} in JavaScript."
            )
    return list(map(as_json, moves))


def _describe_level(agent: Agent, level: Level) -> dict[str, Any]:
    if is_drawn := is_hidden(agent.game):
        level = Level(0, temperature=level.policy_temperature)
    search = level_settings(agent.search, level)
    return {
        "drawsFromPolicy": is_drawn,
        "sims": level.sims,
        "seconds": level.seconds,
        "regret": level.regret,
        "priorTemperature": level.temperature,
        "kind": search.kind,
        "temperature": search.temperature,
        "candidates": search.candidates,
        "valueScale": search.value_scale,
        # The paper's rule has values from 0 to 1, and the web player has only our own PUCT.
        "exploration": search.exploration * (2 if search.kind == "alphazero" else 1),
        "leaves": search.leaves,
        "looksAhead": agent.game.is_compiled,
    }
