"""One HTML page about some runs, with everything inside it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

from azero.agent.agent import load_agent
from azero.authoring.loading.registry import runs_no_user_code
from azero.core.files import without_folders
from azero.core.tables import read_table
from azero.errors import InputError, RulesError, import_extra
from azero.experiments.markup import figure, page, prose, table
from azero.experiments.ranking import COLUMNS, RANKING_NAME
from azero.experiments.record import Record, short_names
from azero.training.diagnosis.verdict import diagnose
from azero.training.evaluation.opening import OPENING_NAME, opening_of, read_opening

_CHARTS = {
    "Learning": [
        ("Policy loss", "policy_loss"),
        ("Value loss", "value_loss"),
        ("Loss on fresh examples, and on trained ones (dashed)", "fresh_loss", "trained_loss"),
        ("Loss on held-out examples", "held_out_loss"),
        ("Policy entropy, as a share of the most", "policy_entropy"),
        ("Accuracy on the labelled positions", "accuracy"),
        ("Score at the gate", "gate_score"),
    ],
    "Self-play": [
        ("Simulations a second", "sims_per_second"),
        ("Game length", "game_length"),
        ("Mean result of the first seat", "first_seat"),
        ("Share of draws", "draw_rate"),
        ("Distinct positions, and games (dashed)", "distinct_positions", "distinct_games"),
    ],
}
_PHASES = {
    "selfplay": "time in self-play",
    "training": "training",
    "rating": "rating",
    "gate": "gate",
}


def render_report(records: Sequence[Record], asked: Sequence[Path]) -> str:
    """`asked` has the folders in which the records were found."""
    plots = import_extra("azero.experiments.plots", "plot")
    records = [replace(r, metrics=list(map(_with_first_seat, r.metrics))) for r in records]
    labels = [
        f'<span class="key" style="background:{colour}"></span>{escape(record.name)}'
        for record, colour in zip(records, plots.colours(records), strict=True)
    ]
    title = ", ".join(record.name for record in records)
    sections = [*_rankings(records, asked), *_sections(plots, records, labels)]
    return page(title, "Training report", sections)


def _with_first_seat(line: dict[str, Any]) -> dict[str, Any]:
    return line | {"first_seat": line["results_by_seat"][0]} if line["games"] else line


def _sections(plots: Any, records: Sequence[Record], labels: list[str]) -> Iterator[str]:
    header = ["run", "Elo (95% interval)", "game", "iterations", "minutes", *_PHASES.values()]
    yield "<h2>Runs</h2>"
    yield table(header, ([label, *_summary(r)] for label, r in zip(labels, records, strict=True)))
    legend = f'<ul class="legend">{"".join(f"<li>{label}</li>" for label in labels)}</ul>'
    yield "<h2>Rating</h2>"
    if any(record.curve for record in records):
        sims = " or ".join(map(str, sorted({record.config.rating.sims for record in records})))
        caption = f"At {sims} simulations a move. The band is the 95% interval."
        wide, narrow = (plots.rating(records, narrow) for narrow in (False, True))
        charts = f'<div class="on-desktop">{wide}</div><div class="on-phone">{narrow}</div>'
        yield figure(caption, charts + legend)
    else:
        yield "<p>No rating matches have been played.</p>"
    yield "<h2>Diagnosis</h2>"
    for label, record in zip(labels, records, strict=True):
        summary, problems = diagnose(record.config, record.metrics)
        items = "".join(f"<li>{prose(text)}</li>" for text in problems.values())
        yield f"<p><b>{label}</b> {prose(summary)}</p>" + (
            items and f'<ul class="problems">{items}</ul>'
        )
    for heading, specs in _CHARTS.items():
        drawn = [
            figure(escape(title), plots.metric_chart(records, *metrics))
            for title, *metrics in specs
            if any(record.series(metrics[0])[0] for record in records)
        ]
        yield f'<h2>{heading}</h2>{legend}<div class="grid">{"".join(drawn)}</div>' if drawn else ""
    openings = (_opening(plots, *pair) for pair in zip(labels, records, strict=True))
    yield f'<h2>Opening policy, in percent</h2><div class="grid">{"".join(openings)}</div>'
    yield from _settings(records, labels)


def _rankings(records: Sequence[Record], asked: Sequence[Path]) -> Iterator[str]:
    """Show the ranking of each sweep that was asked for, or that has several runs on the page."""
    parents = Counter(record.folder.resolve().parent for record in records)
    sweeps = [
        path
        for path, runs in parents.items()
        if (path / RANKING_NAME).exists()
        and (runs > 1 or any(path.is_relative_to(folder.resolve()) for folder in asked))
    ]
    for folder, name in zip(sweeps, short_names(sweeps), strict=True):
        yield f"<h2>Ranking of the sweep {escape(name)}</h2>"
        try:
            rows = [list(map(_text, row)) for _, row in read_table(folder / RANKING_NAME, COLUMNS)]
        except InputError as error:
            yield f"<p>{_text(error)}</p>"
            continue
        yield "<p>From a tournament of the final models. Elo is against the best setting.</p>"
        yield table(["setting", "Elo (95% margin)", "seeds", "their range"], map(_standing, rows))


def _standing(row: list[str]) -> list[str]:
    rank, setting, verdict, elo, margin, seeds, low, high = row
    title = f"{rank and f'{rank}. '}{setting}<br><small>{verdict}</small>"
    return (
        [title, f"{elo} ± {margin}", seeds, f"{low} to {high}"] if elo else [title, "-", "0", "-"]
    )


def _text(value: object) -> str:
    """A page is made to be published, so it names no folder of this machine."""
    return escape(without_folders(str(value)))


def _summary(record: Record) -> list[str]:
    spent = [sum(record.series(f"{phase}_seconds")[1]) for phase in _PHASES]
    # The final model is rated after the last iteration has ended.
    seconds = max(sum(spent), record.metrics[-1]["seconds"]) if record.metrics else 0
    shares = [f"{own / seconds:.0%}" if own else "-" for own in spent]
    game, iterations = _text(record.config.game), str(len(record.metrics))
    return [_elo(record), game, iterations, f"{seconds / 60:.1f}", *shares]


def _elo(record: Record) -> str:
    if not (curve := record.curve):
        return "not rated"
    basis = f"against {_text(curve.anchor)}"
    if (iteration := curve.points[-1]["iteration"]) != record.metrics[-1]["iteration"]:
        basis += f", at iteration {_text(iteration)}"
    return f"{curve.rating(-1)}<br><small>{basis}</small>"


def _opening(plots: Any, label: str, record: Record) -> str:
    """A report runs no code of the user's. For such a game, the run has stored its opening."""
    try:
        if runs_no_user_code(source := record.config.game):
            opening = opening_of(load_agent(record.folder, source, strict=True))
        elif (record.folder / OPENING_NAME).exists():
            opening = read_opening(record.folder)
        else:
            return figure(label, "<p>The run has not stored its opening yet.</p>")
    except (InputError, RulesError) as error:
        return figure(label, f"<p>{_text(error)}</p>")
    caption = f"{label}: likeliest {escape(next(iter(opening.priors)))}"
    if opening.after:
        caption += f", after {escape(' '.join(opening.after))}"
    return figure(caption, plots.opening(opening))


def _settings(records: Sequence[Record], labels: list[str]) -> Iterator[str]:
    configs = [record.settings for record in records]
    keys = dict.fromkeys(key for config in configs for key in config)
    rows = [[key, *(_text(config.get(key, "")) for config in configs)] for key in keys]
    if differing := [row for row in rows if len(set(row[1:])) > 1]:
        yield "<h2>Settings that differ</h2>"
        yield table(
            ["run", *(row[0] for row in differing)],
            zip(labels, *(row[1:] for row in differing), strict=True),
        )
    shared = table(["setting", "value"], (row[:2] for row in rows if row not in differing))
    title = "Other settings" if differing else "Settings"
    yield f"<details><summary>{title}</summary>{shared}</details>"
