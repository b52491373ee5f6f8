"""Examples as users see them: `.npz` files, and lists of (board, pi, v) tuples."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.core import files
from azero.core.limits import MAX_ARRAY_BYTES
from azero.errors import InputError
from azero.formats import upgrade
from azero.formats.identity import game_header, require_same_game
from azero.formats.npz import read_arrays
from azero.game.base import Game
from azero.game.spec import Floats, GameSpec, Integers
from azero.game.survey import survey
from azero.training.data.examples import Examples

_REQUIRED = "board", "pi", "v"
_OPTIONAL = "legal", "values", "to_play", "format_version", "game", "rules_version", "fingerprint"
_TOLERANCE = 1e-2  # of a policy's sum: enough for half precision


def write_examples(
    path: Path, examples: Examples, game: Game, game_ids: Integers | None = None
) -> None:
    spec = game.spec
    pi, legal = examples.to_dense(spec.actions)
    arrays: dict[str, Any] = {"format_version": files.FORMAT_VERSION, **game_header(game)}
    if game_ids is not None:
        arrays["game_id"] = game_ids
    if spec.players > 2 or not np.array_equal(
        examples.values, _implied(examples.values[:, :1], spec)
    ):
        arrays["values"] = spec.by_seat(examples.values, examples.movers)
        arrays["to_play"] = examples.movers
    # Last, since a damaged directory can hide the last arrays, and these would be missed.
    boards = examples.boards.astype(np.float32)
    arrays |= {"legal": legal, "board": boards, "pi": pi, "v": examples.values[:, 0]}
    with files.creating(path) as file:
        np.savez_compressed(file, **arrays)


def most_games(game: Game) -> int:
    """Estimate how many games one file can hold, from the length of random games."""
    spec = game.spec
    length = max(1, survey(game).mean_plies)
    numbers = math.prod(spec.observation_shape) + 2 * spec.actions + spec.players + 3
    return max(1, int(MAX_ARRAY_BYTES / (4 * numbers * length)))


def read_examples(path: Path, game: Game) -> Examples:
    arrays = read_arrays(path, _REQUIRED + _OPTIONAL)
    files.check_version(
        path, np.asarray(arrays.get("format_version", files.FORMAT_VERSION)).tolist()
    )
    header = {
        "game": str(arrays.get("game", game.spec.name)),
        "rules_version": np.asarray(arrays.get("rules_version", game.spec.rules_version)).tolist(),
    }
    if "fingerprint" in arrays:
        header["fingerprint"] = str(arrays["fingerprint"])
    shape = arrays["board"].shape[1:] if "board" in arrays else game.spec.observation_shape
    require_same_game(path, header, upgrade.game_for(game, shape))
    if "board" in arrays:
        arrays["board"] = upgrade.boards(game, arrays["board"])
    return _checked(arrays, game.spec, str(path))


def read_game_ids(path: Path, rows: int) -> NDArray[Any] | None:
    """Return the game of each example, if the file tells them apart."""
    ids = read_arrays(path, ["game_id"]).get("game_id")
    if ids is not None and ids.shape not in ((rows,), (rows, 1)):
        raise InputError(f"{path}: 'game_id' has shape {ids.shape}, but 'board' has {rows} rows.")
    return None if ids is None else ids.ravel()


def examples_from_tuples(rows: Sequence[Any], game: Game) -> Examples:
    try:
        columns = zip(_REQUIRED, zip(*rows, strict=True), strict=True)
        arrays = {name: np.array(column) for name, column in columns}
    except (TypeError, ValueError):
        raise InputError(
            "Examples must be one or more (board, pi, v) tuples of equal shapes."
        ) from None
    return _checked(arrays, game.spec, "The list of examples")


def _implied(v: Floats, spec: GameSpec) -> Floats:
    """Widen [N, 1] values to [N, value_count]: the other seats share what the mover gains."""
    others = np.repeat(v / min(-1, 1 - spec.players), spec.value_count - 1, axis=1)
    return np.concatenate([v, others], axis=1)


def _checked(arrays: Mapping[str, NDArray[Any]], spec: GameSpec, source: str) -> Examples:
    def refuse(bad: NDArray[Any], problem: str) -> None:
        if bad.any():
            raise InputError(f"{source}, row {np.argwhere(bad)[0, 0]}: {problem}.")

    def column(name: str, *shapes: tuple[int, ...]) -> Floats:
        if name not in arrays:
            raise InputError(f"{source} has no array '{name}'.")
        array = arrays[name]
        if array.dtype.kind not in "biuf":
            raise InputError(f"{source}: '{name}' holds {array.dtype}, not numbers.")
        if array.ndim == 0 or array.shape[1:] not in shapes:
            expected = ", ".join(map(str, ("N", *shapes[0])))
            raise InputError(
                f"{source}: '{name}' has shape {array.shape}, but {spec.name} needs ({expected})."
            )
        if len(array) != len(arrays["board"]):
            count = len(arrays["board"])
            raise InputError(f"{source}: '{name}' has {len(array)} rows, but 'board' has {count}.")
        with np.errstate(over="ignore", invalid="ignore"):
            array = array.astype(np.float32, copy=False)
        refuse(~np.isfinite(array), f"'{name}' is not finite")
        return array

    shape = spec.observation_shape
    boards = column("board", shape, *([shape[:2]] if spec.stone_planes else []))
    if not len(boards):
        raise InputError(f"{source} has no examples.")
    if boards.shape[1:] != shape:
        refuse(~np.isin(boards, (1, -1, 0)), "'board' may hold only 1, -1 and 0")
        boards = (boards[..., None] == (1, -1, 0)).astype(np.float32)
    pi = column("pi", (spec.actions,))
    values = column("v", (), (1,)).reshape(-1, 1)
    movers = np.zeros(len(boards), np.int64)
    values = _implied(values, spec)
    if "values" in arrays:
        by_seat = column("values", (spec.players,))
        seats = column("to_play", ())
        refuse(~np.isin(seats, range(spec.players)), "'to_play' is not a seat")
        movers = seats.astype(np.int64)
        v = values[:, 0]
        values = spec.from_mover(by_seat, movers)
        refuse(np.abs(values[:, 0] - v) > _TOLERANCE, "'v' is not the mover's entry of 'values'")
    legal = column("legal", (spec.actions,)) != 0 if "legal" in arrays else np.ones(pi.shape, bool)
    refuse(pi < 0, "'pi' is negative")
    refuse(np.abs(pi.sum(axis=1) - 1) > _TOLERANCE, "'pi' does not sum to 1")
    refuse((pi > 0) & ~legal, "'pi' gives weight to a move that is not in 'legal'")
    refuse(np.abs(values) > 1, "the value is not between -1 and 1")
    return Examples.from_dense(boards, movers, values, pi, legal)
