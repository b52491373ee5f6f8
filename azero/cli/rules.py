"""The commands `check` and `games`."""

from argparse import Namespace

from azero.cli.output import show, table
from azero.game.checker import GAMES, find_problems
from azero.game.perft import perft
from azero.game.registry import installed_games, load_game
from azero.training.config import presets


def check(options: Namespace) -> int:
    game = load_game(options.game)
    problems, counts = find_problems(game), perft(game, options.perft)
    lines = problems or [f"{game.spec.name}: no problem in {GAMES} random games."]
    counted = table([("length", "move sequences"), *enumerate(counts, 1)], 0) if counts else []
    show(options, {"ok": not problems, "problems": problems, "perft": counts}, lines + counted)
    return 1 if problems else 0


def games(options: Namespace) -> None:
    specs = {name: load_game(name).spec for name in installed_games()}
    rules = {name: f"{spec.name}, {spec.actions} actions" for name, spec in specs.items()}
    # A preset's first line is a comment that sums it up.
    summaries = {name: text.splitlines()[0].lstrip("# ") for name, text in presets().items()}
    lines = []
    for title, entries in (("Games", rules), ("Presets", summaries)):
        lines += [f"{title}:", *(f"  {row}" for row in table(list(entries.items()), 2))]
    show(options, {"games": list(rules), "presets": list(summaries)}, lines)
