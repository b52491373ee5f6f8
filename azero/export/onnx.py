"""A network as ONNX, with all that a game engine must know to use it."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from azero.agent.agent import Agent
from azero.agent.outputs import logits_and_value
from azero.core import files
from azero.core.outputs import Output
from azero.errors import import_extra
from azero.formats.identity import game_header
from azero.game.base import Game
from azero.game.batch import move_names
from azero.game.forms import default_view
from azero.game.hidden import is_hidden
from azero.game.openings import random_openings, sample_start
from azero.nn.arrays import CPU
from azero.nn.feeding import Batch
from azero.nn.plain import PlainPass
from azero.nn.program import Program

_SAMPLE_PLIES = 1, 2, 5, 8, 13, 20
_VALUE_STEPS = np.linspace(-1, 1, 41, dtype=np.float32)
_STONE_PLANES = "1 on the mover's stones", "1 on the other player's stones", "1 on empty cells"
_LOGITS = "A score for each of `moves`. Ignore those of illegal moves, which mean nothing. "
_HIGHEST = "The highest of the rest is the move to play, and their softmax is the policy."
_DRAWN = (
    "Draw the move to play from the softmax of the rest. This game has hidden information, so "
    "always taking the highest is easy to exploit, and a search would cheat."
)
_VIEWS = (
    " Each seat has its entry of `views`: cell i of the input is cell `cells[i]` of the real "
    "board, counted row by row, and the scores are for that entry's `moves`."
)
_PARTS = (
    " Here `moves` are the parts of a move. Ask once for each part, with the last planes showing "
    "those so far. After the first part, take any that leaves no choice without asking. "
    "`end` ends a move that could go on."
)
_VALUE = "The expected result, from -1 (a loss) to 1 (a win), for the mover"


def onnx_output(path: Path) -> Output:
    return Output([path], _as_metadata, rb'.*azero.{2,6}\{"format_version": ')


def _as_metadata(text: str) -> bytes:
    """Protobuf merges a message that follows another, so this adds an entry."""
    entry = {"key": "azero_checksums", "value": text}
    return bytes(
        import_extra("onnx", "onnx").ModelProto(metadata_props=[entry]).SerializeToString()
    )


def export_agent(agent: Agent, path: Path) -> dict[str, Any]:
    """Write the file, and return the metadata that it holds as JSON under the key `azero`."""
    network = agent.network
    exporter = import_extra("azero.nn.onnx_export", "onnx")
    program = logits_and_value(network)
    policy, value = network.output_ports[:2]
    outputs = [policy._replace(name="logits"), value]
    model = exporter.export_program(program, network.input_ports, outputs, network.name)
    metadata = _describe(agent.game) | {"samples": _samples(agent.game, program)}
    metadata["warnings"] = agent.warnings
    scale = agent.search.scale
    if scale != (0, 1) or agent.game.spec.result_range != (-1, 1):
        results = agent.game.spec.in_units(scale.to_results(_VALUE_STEPS))
        metadata["outputs"][1]["meaning"] += " `results` converts it to the game's own units."
        metadata["results"] = np.stack([_VALUE_STEPS.astype(float).round(2), results], 1).tolist()
    model.metadata_props.add(key="azero", value=json.dumps(metadata))
    onnx_output(path).write(model.SerializeToString())
    return metadata


def _describe(game: Game) -> dict[str, Any]:
    spec = game.spec
    names = [game.names.move(move) for move in range(game.spec.actions)]
    shape = spec.observation_shape
    others = ", and then each later seat" * (spec.value_count > 1)
    axes = ["row, from the top", "column, from the left", "plane"] if shape[1:] else ["plane"]
    views = spec.views and [
        {"turn": name, "cells": cells.tolist(), "moves": [names[move] for move in moves]}
        for cells, moves, name in zip(*spec.views, strict=True)
    ]
    logits = _LOGITS + (_DRAWN if is_hidden(game) else _HIGHEST)
    logits += _PARTS * spec.has_parts + _VIEWS * bool(views)
    return {
        "format_version": files.FORMAT_VERSION,
        **game_header(game),
        "players": spec.players,
        "hidden": is_hidden(game),
        "input": {
            "name": "board",
            "type": "float32",
            "shape": ["batch", *shape],
            "axes": ["position", *axes],
            "planes": _planes(game),
        },
        "outputs": [
            {"name": "logits", "shape": ["batch", spec.actions], "meaning": logits},
            {
                "name": "value",
                "shape": ["batch", spec.value_count],
                "meaning": f"{_VALUE}{others}.",
            },
        ],
        "moves": names,
        "views": views,
    }


def _planes(game: Game) -> list[str]:
    added = game.spec.added_planes
    count = game.spec.observation_shape[-1] - len(added)
    if view := default_view(game):
        return [*view.planes, *added]
    if game.rules.planes or not game.spec.stone_planes:
        return [*(game.rules.planes or (f"number {i} of `observe`" for i in range(count))), *added]
    return list(_STONE_PLANES)


def _samples(game: Game, program: Program) -> list[dict[str, Any]]:
    """The outputs are the plain path's, which rounds less than the kernels do."""
    later = random_openings(game, np.array(_SAMPLE_PLIES), np.array(_SAMPLE_PLIES))
    positions = later.join([sample_start(game), later[later.live]])
    boards = positions.observe()
    to_play, legal, _ = positions.status
    forward = PlainPass(program, Batch.whole([boards]), training=False, forward_only=True)
    outputs = dict(zip(("logits", "value"), forward.outputs.on(CPU).arrays, strict=True))
    scores = np.where(legal, game.spec.on_real_board(outputs["logits"], to_play), -np.inf)
    return [
        {
            "moves": move_names(game, history),
            "to_play": int(to_play[row]),
            "legal": [game.names.move(move) for move in np.flatnonzero(legal[row]).tolist()],
            "board": boards[row].tolist(),
            **{name: output[row].tolist() for name, output in outputs.items()},
            "best": game.names.move(int(scores[row].argmax())),
        }
        for row, history in enumerate(positions.histories)
    ]
