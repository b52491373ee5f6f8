"""Players by name: `random`, `mcts@1000`, `alphabeta@4`, `MODEL@50ms`, `FILE.py:Bot`."""

import re
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from azero import files
from azero.agent.agent import load_agent
from azero.agent.players import (
    AlphaBetaPlayer,
    Player,
    PythonPlayer,
    RandomPlayer,
    agent_player,
    rollout_player,
)
from azero.errors import InputError, similar_path
from azero.game.base import Game
from azero.game.sources import Reference
from azero.limits import DEFAULT_SIMS, MAX_DEPTH, MAX_SECONDS_A_MOVE, MAX_SIMS

_BUILT_IN = "random", "mcts", "alphabeta"
_TIME = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)\s*(m?s)", re.IGNORECASE)


def load_player(text: str, game: Game | None, device: str = "cpu") -> Player:
    """A model knows its game, unless it is a lone one of a user's game."""
    source, amount = text, None
    if "@" in text and not files.exists(text):
        source, amount = text.rsplit("@", 1)
    kind, reference = source.lower(), Reference.parse(text)
    if kind in _BUILT_IN or (reference and not _is_model(source)):
        if game is None:
            raise InputError(f"The player '{text}' needs a game.")
        if text.lower() == "random":
            return RandomPlayer(game)
        if kind == "alphabeta":
            return AlphaBetaPlayer(text, game, _count("depth", text, amount or "", 1, MAX_DEPTH))
        if reference:
            player = PythonPlayer(text, game, reference)
            player.start(lambda: False)  # so that a mistake shows before any game
            return player
    sims, seconds = _effort(text, amount, fewest=int(kind == "mcts"))
    if game and kind == "mcts":
        return replace(rollout_player(game, sims), name=text, seconds=seconds)
    if not _is_model(source):
        near = get_close_matches(kind, _BUILT_IN, n=1)
        hint = f" Did you mean '{near[0]}'?" if near else similar_path(Path(source))
        raise InputError(
            f"Unknown player '{text}'. Use random, mcts@N, alphabeta@D, FILE.py:Name, or a run "
            f"folder or model file with @N for its simulations.{hint}"
        )
    agent = load_agent(Path(source), game, device)
    return replace(agent_player(agent, sims, text), seconds=seconds)


def _is_model(source: str) -> bool:
    return files.exists(source) and not source.lower().endswith(".py")


def _effort(text: str, amount: str | None, fewest: int) -> tuple[int, float | None]:
    """The most simulations, and the seconds a move."""
    if amount is None:
        return DEFAULT_SIMS, None
    if not (time := _TIME.fullmatch(amount)):
        return _count("simulations", text, amount, fewest, MAX_SIMS), None
    seconds = float(time[1]) / (1000 if time[2].lower() == "ms" else 1)
    if not 0 < seconds <= MAX_SECONDS_A_MOVE:
        raise InputError(
            f"The time in '{text}' must be above 0, and {MAX_SECONDS_A_MOVE}s at most."
        )
    return MAX_SIMS, seconds


def _count(what: str, text: str, amount: str, lowest: int, highest: int) -> int:
    if not (amount.isdecimal() and len(amount) < 10 and lowest <= int(amount) <= highest):
        raise InputError(
            f"The {what} in '{text}' must be a whole number from {lowest} to {highest}."
        )
    return int(amount)
