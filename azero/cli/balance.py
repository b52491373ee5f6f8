"""The command `balance`."""

from argparse import Namespace
from collections.abc import Iterator

from azero.agent.agent import load_agent
from azero.cli.output import counting_games, page_output, show, table, warned, write_page
from azero.core.limits import MAX_COMPARED
from azero.errors import InputError
from azero.experiments.balance import findings
from azero.experiments.balance.games import Schedule
from azero.experiments.balance.page import render_page
from azero.experiments.balance.study import Balance, study
from azero.game.base import Game
from azero.parallel.threads import usable_cores


def balance(options: Namespace) -> None:
    if len(options.models) > MAX_COMPARED:
        raise InputError(f"Give up to {MAX_COMPARED} models, not {len(options.models)}.")
    page = page_output(options.out) if options.out else None
    agents = [load_agent(path, options.game) for path in options.models]
    studies = list[tuple[Game, Balance]]()
    for path, agent in zip(options.models, agents, strict=True):
        with counting_games(None) as advance:
            schedule = Schedule(usable_cores(options.workers), options.seed, advance)
            found = study(str(path), agent, options.games, options.sims, schedule)
        studies.append((agent.game, found))
    lines = [line for each in studies for line in _lines(*each)]
    lines += _side_by_side(studies) if len(studies) > 1 else []
    models = [findings.as_json(*each) for each in studies]
    result = models[0] | {"models": models, "file": options.out and str(options.out)}
    ending = f"Wrote {options.out}" if options.out else "With --out PAGE.html, it draws the boards."
    try:
        if page:
            write_page(page, render_page(studies))
    except Exception:
        ending = f"{options.out} could not be written."
        raise
    finally:  # the games took long, so their results must not go with the page
        show(options, result, [*lines, findings.CAVEAT, ending])


def _lines(game: Game, found: Balance) -> Iterator[str]:
    yield f"{found.model}, for {found.game}"
    yield from warned(found.warnings)
    yield from (findings.verdict(game, found), *findings.doubts(game, found), "")
    yield from (*table(findings.seat_rows(game, found) + findings.length_rows(found)[1:]), "")
    yield from (*table(findings.skill_rows(found)), "") if found.has_rivals else ()
    yield findings.first_move_intro(game, found)
    for kind, moves in findings.shortlists(found).items():
        yield f"  {kind}: " + ", ".join(f"{each.move} {findings.outcome(each)}" for each in moves)
    yield from [findings.decided(found)] if found.has_rivals else []
    yield from (findings.never_chosen(found), findings.method(found), "")


def _side_by_side(studies: list[tuple[Game, Balance]]) -> list[str]:
    rows = [["strong play", "game", "seat 0 wins", "draws", "moves in a game"]]
    for _, found in studies:
        strong = found.strong
        figures = strong.wins[0].as_text(), strong.draws.as_text(), strong.length.as_text(".1f")
        rows.append([found.model, found.game, *figures])
    return [*table(rows, text_columns=2), ""]
