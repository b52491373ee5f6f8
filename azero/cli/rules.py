"""The commands `new`, `check` and `games`."""

import keyword
import re
from argparse import Namespace
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from azero.authoring.check.checker import Verdict, check_rules
from azero.authoring.check.perft import perft
from azero.authoring.check.speed import why_not_compiled
from azero.authoring.check.stand_ins import Problem, every_problem
from azero.authoring.display.seat_view import missing_methods
from azero.authoring.loading.registry import installed_games, load_game
from azero.cli.output import show, table
from azero.core import files
from azero.core.outputs import require_new
from azero.core.system import PROGRAM, quote
from azero.errors import DeclarationError, InputError, RulesError
from azero.game.base import Game
from azero.game.forms import default_view
from azero.game.hidden import is_hidden
from azero.game.survey import THOROUGH, Survey, survey
from azero.training.settings.reading import presets

_CHECK_SECONDS = 2.0


def new(options: Namespace) -> None:
    path = Path(options.name)
    stem = path.name.removesuffix(".py")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,99}", stem):
        raise InputError(
            f"'{stem}' must start with a letter, and hold only letters, digits, _ and -."
        )
    rules = path.with_name(f"{stem}.py")
    config = path.with_name(f"{stem}.toml")
    for file in (rules, config):
        require_new(file, "NAME")
    texts = {
        rules: _template("fast.py" if options.fast else "plain.py"),
        config: _template("config.toml").replace("new_game", stem),
    }
    title = "".join(word[:1].upper() + word[1:] for word in re.split("[_-]", stem))
    if keyword.iskeyword(title) or re.search(rf"\b{title}\b", texts[rules]):
        title += "Game"
    path.parent.mkdir(parents=True, exist_ok=True)
    for file, text in texts.items():
        with files.creating(file) as stream:
            stream.write(text.replace("NewGame", title).encode())
    game = f"{rules}:{title}"
    steps = [
        f"  {PROGRAM} check {quote(game)}",
        f"  {PROGRAM} train {quote(str(config))}",
    ]
    result = {"game": game, "rules": str(rules), "config": str(config)}
    show(options, result, [f"Wrote {rules} and {config}. Next:", *steps])


def _template(name: str) -> str:
    return (resources.files("azero.templates") / name).read_text("utf-8")


def check(options: Namespace) -> int:
    verdict = Verdict(0, [], [])
    counts = list[int]()
    facts = dict[str, Any]()
    lines = list[str]()
    problems: Sequence[Problem]
    rules = advice = None
    is_compiled = has_secrets = False
    try:
        rules = (game := load_game(options.game)).rules
        is_compiled = game.is_compiled
        verdict = check_rules(game, options.seed, seconds=_CHECK_SECONDS)
        if not (problems := verdict.errors):
            # Slow rules have played few games by now, and so they get few more.
            found = survey(game, int(np.clip(verdict.games // 3, 2, THOROUGH)), options.seed)
            counts = perft(game, options.perft)
            facts = {k: v for k, v in found._asdict().items() if not isinstance(v, np.ndarray)}
            lines = [f"{game.spec.name}: no problem in {verdict.games} random games."]
            lines += [f"  {row}" for row in table(_description(game, found), 2)]
            advice = why_not_compiled(game)
            has_secrets = is_hidden(game)
    except (DeclarationError, RulesError) as error:
        problems = [error]
        rules = rules or error.rules
    if problems and rules:
        problems = every_problem(rules, problems, options.seed)
    if len(problems) == 1 and isinstance(problems[0], InputError):
        raise problems[0]
    lines += [f"Problem: {problem}" for problem in problems]
    if problems and isinstance(problems[0], InputError):  # the game does not even load
        raise InputError("\n".join([f"The rules have {len(problems)} problems.", *lines]))
    lines += [f"Warning: {warning}" for warning in verdict.warnings]
    lines += [advice] if advice else []
    lines += filter(None, [missing_methods(game)] if has_secrets else [])
    lines += table([("length", "move sequences"), *enumerate(counts, 1)], 0) if counts else []
    result = {"ok": not problems, "problems": list(map(str, problems)), "perft": counts}
    result |= {"compiled": is_compiled, "why_not_compiled": advice, "hidden": has_secrets}
    show(options, result | {"warnings": verdict.warnings, "survey": facts}, lines)
    return 1 if problems else 0


def _description(game: Game, found: Survey) -> list[tuple[str, str]]:
    spec = game.spec
    *board, planes = spec.observation_shape
    view = f"{board[0]}x{board[1]} cells with {planes} planes" if board else f"{planes} numbers"
    choices = "choices for a part of a move" if spec.has_parts else "legal moves"
    return [
        ("rules", "compiled" if game.is_compiled else "in Python"),
        ("observation", view + (", made from the state" if default_view(game) else "")),
        ("information", "hidden" if is_hidden(game) else "open"),
        ("symmetries", ", ".join(spec.symmetries.names[1:]) or "none"),
        ("length", f"{found.mean_length:.1f} moves ({found.shortest} to {found.longest})"),
        ("actions", str(spec.actions)),
        ("branching", f"{found.mean_branching:.1f} {choices} (at most {found.most_branching})"),
        ("mean results", " ".join(f"{result:+.3g}" for result in found.mean_results)),
        ("speed", f"{found.moves_per_second:,.0f} moves a second on one core"),
    ]


def games(options: Namespace) -> None:
    specs = {name: load_game(name).spec for name in installed_games()}
    rules = {name: f"{spec.name}, {spec.actions} actions" for name, spec in specs.items()}
    # A preset's first line is a comment that sums it up.
    summaries = {name: text.splitlines()[0].lstrip("# ") for name, text in presets().items()}
    lines = []
    for title, entries in (("Games", rules), ("Presets", summaries)):
        lines += [f"{title}:", *(f"  {row}" for row in table(list(entries.items()), 2))]
    lines.append(f"For a game of your own: {PROGRAM} new NAME. For OpenSpiel's: openspiel:NAME.")
    show(options, {"games": list(rules), "presets": list(summaries)}, lines)
