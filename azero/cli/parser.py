"""Every command and flag."""

import argparse
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from azero.core.limits import (
    DEFAULT_SIMS,
    DEFAULT_TIMEOUT,
    MAX_BALANCE_GAMES,
    MAX_GAMES,
    MAX_OPENING,
    MAX_SEED,
    MAX_SIMS,
    MAX_WORKERS,
)
from azero.errors import suggestion
from azero.players.levels import DEFAULT_LEVEL, LEVELS

_GAME = 'xo7, "xo(rows=5,cols=5,line=4)", FILE.py:Class, module:Class, openspiel:NAME or azg:...'
_MODEL = "a run folder, a model file, a checkpoint, or one of connect4, go, othello and xo7"
_PLAYER = (
    "random, mcts@SIMS, alphabeta@DEPTH, MODEL@SIMS, MODEL@50ms, MODEL@easy, FILE.py:Name, "
    "gtp:COMMAND, uci:COMMAND@NODES, uci:COMMAND@50ms or gomocup:COMMAND"
)
_LONGEST_TIMEOUT = 86_400


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"azero: {message}. See `{self.prog} --help`.\n")


def _whole(lowest: int, highest: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if not lowest <= int(text) <= highest:
            raise argparse.ArgumentTypeError(f"must be from {lowest} to {highest}, not {text}")
        return int(text)

    return integer


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= _LONGEST_TIMEOUT:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be above 0, and {_LONGEST_TIMEOUT} at most, not {text}")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser, commands = _parsers()
    if arguments and not (name := arguments[0]).startswith("-") and name not in commands:
        parser.exit(2, f"azero: Unknown command '{name}'. {suggestion(name, commands)}\n")
    options, unknown = parser.parse_known_args(arguments)
    if unknown:
        command = commands[options.handler.partition(":")[2]]
        word = unknown[0].partition("=")[0]
        if not word.startswith("-"):
            command.error(f"one argument too many: '{unknown[0]}'")
        flags = re.findall(r"--[\w-]+", command.format_usage())
        parser.exit(2, f"azero: Unknown flag '{word}'. {suggestion(word, flags)}\n")
    return options


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    """Return the program's parser, and each command's by name."""
    parser = _Parser(
        prog="azero",
        description="Train a strong player for a board game by self-play.",
        epilog="Start with: azero train xo7",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, summary: str, json: bool = True) -> Callable[..., object]:
        sub = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        sub.set_defaults(handler=f"{module}:{name}")
        if json:
            sub.add_argument("--json", action="store_true", help="print one JSON object")
        return sub.add_argument

    add = command("train", "training", "learn a game by self-play, or from saved examples")
    add("config", metavar="CONFIG", help="a preset, a TOML file or a game")
    add("--out", type=Path, metavar="RUN", help="the run folder (default: runs/CONFIG)")
    add("--examples", nargs="+", action="extend", metavar="FILE", help="learn from these alone")
    add("--from", dest="start", metavar="MODEL", help="begin with this model's network")
    _budget(add)
    _settings(add, "the config's")
    _device(add)
    _ray(add)

    add = command("resume", "training", "carry a run on to its own budget, or to a new total")
    add("run", type=Path, metavar="RUN", help="a run folder")
    _budget(add)
    _device(add)
    _ray(add)

    add = command("settings", "settings", "print every setting that a run would use")
    add("config", metavar="CONFIG", help="a preset, a TOML file or a game")
    _budget(add)
    _settings(add, "the config's")
    _device(add)

    add = command("trust", "settings", "allow the code and commands that someone else's run names")
    add("runs", nargs="+", type=Path, metavar="RUN", help="a run folder")

    add = command("selfplay", "selfplay", "write examples to an .npz file")
    add("model", metavar="MODEL", help=f"{_MODEL}; or a CONFIG, for an untrained network")
    add("--games", type=_whole(1, MAX_GAMES), required=True, metavar="N", help="games to play")
    add("--out", type=Path, required=True, metavar="FILE", help="a file that does not exist yet")
    _game(add)
    _settings(add, "a new one, which is printed")
    _device(add)
    _ray(add)

    add = command("arena", "arena", "play every pair of players, and rate them")
    add("game", metavar="GAME", help=_GAME)
    add("players", nargs="+", metavar="PLAYER", help=_PLAYER)
    summary = "for each pair (default: 100)"
    add("--games", type=_whole(1, MAX_GAMES), default=100, metavar="N", help=summary)
    add("--opening", type=_whole(0, MAX_OPENING), metavar="PLIES", help="random moves at the start")
    add("--starts", default="", metavar="FILE", help="positions to begin from: a table, or Python")
    summary = "end a match once it is clear who leads, for leads of at least ELO (default: 20)"
    add("--stop-early", nargs="?", const=20, type=_whole(1, 1000), metavar="ELO", help=summary)
    add("--save", type=Path, metavar="FILE", help="write the games to a new .csv or .sgf file")
    summary = f"for an engine's or Python player's move (default: {DEFAULT_TIMEOUT:g})"
    add("--timeout", type=_seconds, default=DEFAULT_TIMEOUT, metavar="SECONDS", help=summary)
    _seed(add)
    _workers(add)
    _device(add)
    _ray(add)

    add = command("balance", "balance", "find out whether a game is fair, from a model's games")
    add("models", nargs="+", type=Path, metavar="MODEL", help=f"{_MODEL}; several are compared")
    summary = "at each strength (default: 200)"
    add("--games", type=_whole(2, MAX_BALANCE_GAMES), default=200, metavar="N", help=summary)
    summary = "a move in strong play (default: 400)"
    add("--sims", type=_whole(2, MAX_SIMS), default=400, metavar="N", help=summary)
    add("--out", type=Path, metavar="PAGE.html", help="also write a page, with the boards")
    _game(add)
    _seed(add)
    _workers(add)

    add = command("score", "analysis", "find the share of labelled positions answered right")
    add("model", type=Path, metavar="MODEL", help=_MODEL)
    add("positions", type=Path, metavar="POSITIONS", help="a table with columns moves and best")
    _game(add)
    _sims(add)
    _workers(add)

    add = command("analyze", "analysis", "show the best move, and the search's view of each")
    add("model", type=Path, metavar="MODEL", help=_MODEL)
    add("--moves", default="", help='the moves so far, such as "d4 c3"')
    summary = "review a game from an SGF file, an Othello transcript or `arena --save`"
    add("--saved", type=Path, metavar="FILE", help=summary)
    add("--number", type=_whole(1, 10**9), default=1, metavar="N", help="of that game (default: 1)")
    _game(add)
    _sims(add)

    add = command("play", "playing", "play against a model in the terminal", json=False)
    add("model", type=Path, metavar="MODEL", help=_MODEL)
    add("--seat", default="0", help="yours: a number from 0, or a letter such as O (default: 0)")
    add("--level", default=DEFAULT_LEVEL, help=f"{', '.join(LEVELS)} (default: {DEFAULT_LEVEL})")
    add("--sims", type=_whole(0, MAX_SIMS), metavar="N", help="a move, in place of a level")
    add("--seconds", type=float, metavar="T", help="a move at most, in place of a level")
    add("--moves", default="", help='the moves to start from, such as "d4 c3"')
    add("--seed", type=_whole(0, MAX_SEED), metavar="S", help="of chance (default: a new one)")
    _game(add)

    add = command("serve", "playing", "play against a model in the browser", json=False)
    add("models", nargs="+", type=Path, metavar="MODEL", help=f"{_MODEL}; all of one game")
    add("--port", type=_whole(0, 65535), default=8000, metavar="P", help="default: 8000; 0 is any")
    add("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    summary = "let pages from there call the API, such as http://localhost:5173"
    add("--allow-origin", metavar="ORIGIN", help=summary)
    _game(add)

    add = command("engine", "playing", "be an engine for a board program", json=False)
    add("model", type=Path, metavar="MODEL", help=_MODEL)
    add("--protocol", type=str.lower, choices=["gtp", "gomocup"], help="default: the game's")
    summary = "a move, at most (default: 1000, or as many as the clock allows)"
    add("--sims", type=_whole(0, MAX_SIMS), metavar="N", help=summary)
    _game(add)

    add = command("export", "export", "write a model as ONNX, or as a player for a web page")
    add("model", type=Path, metavar="MODEL", help=_MODEL)
    add("file", nargs="?", type=Path, metavar="FILE.onnx", help="the network alone")
    add("--web", type=Path, metavar="DIR", help="the network, the search and the levels")
    _game(add)

    add = command("sweep", "experiments", "train a grid of settings, and rank them")
    add("file", type=Path, metavar="FILE", help="a TOML file with base, seeds, a budget and [grid]")
    add("--out", type=Path, required=True, metavar="DIR", help="the same one carries on")
    _workers(add)
    _ray(add)

    add = command("report", "experiments", "write an HTML page about runs")
    add("runs", nargs="+", type=Path, metavar="RUN", help="a run folder, or a sweep's folder")
    add("--out", type=Path, default="report.html", metavar="FILE", help="default: report.html")

    add = command("check", "rules", "check a game's rules")
    add("game", metavar="GAME", help=_GAME)
    add("--perft", type=_whole(0, 64), default=0, metavar="DEPTH", help="count move sequences")
    _seed(add)

    add = command("new", "rules", "write a small game and its config, to start your own from")
    add("name", metavar="NAME", help="the files are NAME.py and NAME.toml")
    add("--fast", action="store_true", help="as FastRules, the layer beneath ordinary rules")

    command("games", "rules", "list the games and presets")
    return parser, commands.choices


def _budget(add: Callable[..., object]) -> None:
    add("--minutes", type=float, metavar="M", help="wall-clock time in all, compilation aside")
    add("--iterations", type=int, metavar="N", help="rounds of self-play and learning in all")


def _settings(add: Callable[..., object], usual_seed: str) -> None:
    add("--seed", type=int, metavar="S", help=f"default: {usual_seed}")
    _workers(add)
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="such as search.sims=64")


def _game(add: Callable[..., object]) -> None:
    add("--game", metavar="GAME", help="the rules to play by, in place of the model's own")


def _seed(add: Callable[..., object]) -> None:
    add("--seed", type=_whole(0, MAX_SEED), default=0, metavar="S", help="default: 0")


def _workers(add: Callable[..., object]) -> None:
    add("--workers", type=_whole(1, MAX_WORKERS), metavar="W", help="default: one for each core")


def _device(add: Callable[..., object]) -> None:
    add("--device", type=str.lower, choices=["cpu", "cuda"], help="where the network runs")


def _ray(add: Callable[..., object]) -> None:
    add("--ray", metavar="ADDRESS", help="work on a Ray cluster: its HOST:PORT, or auto")


def _sims(add: Callable[..., object]) -> None:
    summary = f"simulations; 0 is the raw policy (default: {DEFAULT_SIMS})"
    add("--sims", type=_whole(0, MAX_SIMS), default=DEFAULT_SIMS, metavar="N", help=summary)
