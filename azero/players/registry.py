"""Players by name: `random`, `mcts@1000`, `MODEL@50ms`, `gtp:COMMAND`, `FILE.py:Bot`."""

import re
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from azero.agent.agent import load_agent, require_model, shipped_model
from azero.authoring.loading.sources import Reference
from azero.core import files
from azero.core.limits import DEFAULT_SIMS, DEFAULT_TIMEOUT, MAX_DEPTH, MAX_SECONDS_A_MOVE, MAX_SIMS
from azero.errors import InputError, similar_path
from azero.game.base import Game
from azero.game.hidden import require_open
from azero.players.alphabeta import AlphaBetaPlayer
from azero.players.base import WOULD_CHEAT, Player
from azero.players.engines.gomocup import GomocupEngine
from azero.players.engines.gtp import GtpEngine
from azero.players.engines.player import Effort, Engine, EnginePlayer
from azero.players.engines.uci import UciEngine
from azero.players.handicap import level_player
from azero.players.levels import LEVELS, Level
from azero.players.own_evaluator import FromFile, evaluator_player
from azero.players.python import PythonPlayer
from azero.players.random import RandomPlayer
from azero.players.search import rollout_player

_TIME = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)\s*(m?s)", re.IGNORECASE)
_SEARCH = re.compile(r"search:\s*(.+?\.py)(:.*)", re.IGNORECASE)
_MAX_NODES = 999_999_999


def _random(text: str, game: Game) -> Player:
    if "@" in text:
        raise InputError(f"'{text}' is not a player: random takes no simulations.")
    return RandomPlayer(game)


def _mcts(text: str, game: Game) -> Player:
    level = _level(text, fewest=1)
    return replace(rollout_player(game, level.sims), name=text, seconds=level.seconds)


def _search(text: str, game: Game) -> Player:
    source, at, amount = text.partition(":")[2].strip().rpartition("@")
    has_level = at and amount[:1].isdecimal()
    if not (reference := Reference.parse(source if has_level else source + at + amount)):
        raise InputError(f"'{text}' must name an evaluator, as in search:FILE.py:evaluate@100.")
    level = _level(text, fewest=0) if has_level else Level(DEFAULT_SIMS)
    player = evaluator_player(text, game, FromFile(reference, {}), level.sims, {})
    player.seconds = level.seconds
    player.warm_up()  # so that a mistake shows before any game
    return player


def _alphabeta(text: str, game: Game) -> Player:
    require_open(game, f"{text} {WOULD_CHEAT}")
    return AlphaBetaPlayer(text, game, _count("depth", text, 1, MAX_DEPTH))


def _engine(protocol: type[Engine], text: str, game: Game) -> Player:
    """A command may hold an `@` of its own, so only a number or a time after the last counts."""
    require_open(game, f"An outside engine is told every move, so it {WOULD_CHEAT}")
    command, at, amount = (rest := text.partition(":")[2].strip()).rpartition("@")
    if at and (seconds := _seconds(text.strip())):
        return EnginePlayer(text, game, protocol, command, Effort(seconds=seconds))
    if at and amount.isdecimal():
        nodes = _count("nodes", text.strip(), 1, _MAX_NODES)
        return EnginePlayer(text, game, protocol, command, Effort(nodes=nodes))
    return EnginePlayer(text, game, protocol, rest)


# Makes a player from its whole text. A key is a name, or a prefix that ends in a colon.
KINDS: dict[str, Callable[[str, Game], Player]] = {
    "random": _random,
    "mcts": _mcts,
    "alphabeta": _alphabeta,
    "search:": _search,
    "gtp:": partial(_engine, GtpEngine),
    "uci:": partial(_engine, UciEngine),
    "gomocup:": partial(_engine, GomocupEngine),
}


def load_player(
    text: str, game: Game | None, device: str = "cpu", timeout: float = DEFAULT_TIMEOUT
) -> Player:
    """A model knows its game, unless it is a lone one of a user's game."""
    source = text if files.exists(text) else text.rsplit("@", 1)[0]
    make = _maker(text, source)
    is_model = files.exists(source) or shipped_model(Path(source))
    if not make and is_model and not source.lower().endswith(".py"):
        named = LEVELS.get(text[len(source) + 1 :].lower())
        level = Level(DEFAULT_SIMS) if source == text else named or _level(text, fewest=0)
        agent = load_agent(Path(source), game, device)
        player = level_player(agent, level, text)
        player.warnings = agent.warnings
        return player
    require_model(Path(source))
    reference = Reference.parse(text)
    if (make or reference) and game is None:
        raise InputError(f"The player '{text}' needs a game.")
    if game and make:
        return _tried(make(text, game), timeout)
    if game and reference:
        return _tried(PythonPlayer(text, game, reference), timeout)
    near = get_close_matches(source.lower(), KINDS, n=1)
    hint = f" Did you mean '{near[0]}'?" if near else similar_path(Path(source))
    raise InputError(
        f"Unknown player '{text}'. Use random, mcts@N, alphabeta@D, FILE.py:Name, "
        "search:FILE.py:evaluate@N, gtp:COMMAND, uci:COMMAND@N, gomocup:COMMAND, or a run folder "
        f"or model file with @N for its simulations.{hint}"
    )


def anchored_player(text: str, folder: Path) -> str:
    """Return the player's name with the full path of its file, as seen from the folder."""
    if found := _SEARCH.fullmatch(text):
        return f"search:{(folder / found[1]).resolve()}{found[2]}"
    source = text.rsplit("@", 1)[0]
    if _maker(text, source) or (shipped_model(Path(source)) and not files.exists(folder / source)):
        return text
    return str(Reference.parse(text, folder) or (folder / text).resolve())


def runs_code(text: str) -> bool:
    """Whether the player is a program or Python code, and not a model or one of our own."""
    kind = text.rsplit("@", 1)[0].lower()
    return ":" in kind if _maker(text, kind) else Reference.parse(text) is not None


def _maker(text: str, source: str) -> Callable[[str, Game], Player] | None:
    return KINDS.get(source.lower()) or KINDS.get("".join(text.lower().partition(":")[:2]))


def _tried(player: Player, timeout: float) -> Player:
    """Start a player that runs a user's code, so that a mistake shows before any game."""
    if not isinstance(player, EnginePlayer | PythonPlayer):
        return player
    with (player := replace(player, timeout=timeout)).start(lambda: False, False):
        return player


def _level(text: str, fewest: int) -> Level:
    """Read the simulations or the time after the last `@`."""
    if "@" not in text:
        return Level(DEFAULT_SIMS)
    if seconds := _seconds(text):
        return Level(MAX_SIMS, seconds)
    return Level(_count("simulations", text, fewest, MAX_SIMS))


def _seconds(text: str) -> float | None:
    if not (time := _TIME.fullmatch(text.rpartition("@")[2])):
        return None
    seconds = float(time[1]) / (1000 if time[2].lower() == "ms" else 1)
    if not 0 < seconds <= MAX_SECONDS_A_MOVE:
        raise InputError(
            f"The time in '{text}' must be above 0, and {MAX_SECONDS_A_MOVE}s at most."
        )
    return seconds


def _count(what: str, text: str, lowest: int, highest: int) -> int:
    amount = text.rpartition("@")[2]
    if not (amount.isdecimal() and len(amount) < 10 and lowest <= int(amount) <= highest):
        raise InputError(
            f"The {what} in '{text}' must be a whole number from {lowest} to {highest}."
        )
    return int(amount)
