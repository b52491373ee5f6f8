"""One HTML page about some runs, with everything inside it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from azero.agent.agent import load_agent
from azero.authoring.loading.registry import runs_no_user_code
from azero.core.files import without_folders
from azero.core.tables import read_table
from azero.errors import InputError, RulesError, import_extra
from azero.experiments.markup import render
from azero.experiments.ranking import COLUMNS, RANKING_NAME
from azero.experiments.record import Record, short_names
from azero.training.diagnosis.verdict import diagnose
from azero.training.evaluation.opening import OPENING_NAME, opening_of, read_opening

_CHARTS = {
    "Learning": [
        ("What a best response gains (NashConv)", "nash_conv"),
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


class _Ranking(NamedTuple):
    sweep: str
    rows: Sequence[dict[str, str]] = ()
    error: str = ""


class _RatingChart(NamedTuple):
    sims: list[int]
    wide_svg: str
    narrow_svg: str


class _OpeningChart(NamedTuple):
    svg: str = ""
    likeliest: str = ""
    after: Sequence[str] = ()
    error: str = ""


class _Run(NamedTuple):
    record: Record
    colour: str
    seconds: float
    seconds_by_phase: list[float]
    diagnosis: str
    problems: list[str]
    opening: _OpeningChart


def render_report(records: Sequence[Record], asked: Sequence[Path]) -> str:
    """`asked` has the folders in which the records were found."""
    plots = import_extra("azero.experiments.plots", "plot")
    records = [replace(r, metrics=list(map(_with_first_seat, r.metrics))) for r in records]
    colours = plots.colours(records)
    settings = _settings(records)
    return render(
        "report.html",
        rankings=list(_rankings(records, asked)),
        runs=[_run(plots, record, colour) for record, colour in zip(records, colours, strict=True)],
        phases=list(_PHASES.values()),
        rating=_rating_chart(plots, records),
        charts={heading: _metric_charts(plots, records, heading) for heading in _CHARTS},
        settings=settings,
        differing=[key for key, values in settings.items() if len(set(values)) > 1],
    )


def _with_first_seat(line: dict[str, Any]) -> dict[str, Any]:
    return line | {"first_seat": line["results_by_seat"][0]} if line["games"] else line


def _rankings(records: Sequence[Record], asked: Sequence[Path]) -> Iterator[_Ranking]:
    """Show the ranking of each sweep that was asked for, or that has several runs on the page."""
    parents = Counter(record.folder.resolve().parent for record in records)
    sweeps = [
        path
        for path, runs in parents.items()
        if (path / RANKING_NAME).exists()
        and (runs > 1 or any(path.is_relative_to(folder.resolve()) for folder in asked))
    ]
    for folder, name in zip(sweeps, short_names(sweeps), strict=True):
        try:
            table = read_table(folder / RANKING_NAME, COLUMNS)
        except InputError as error:
            yield _Ranking(sweep=name, error=str(error))
            continue
        rows = [dict(zip(COLUMNS, map(without_folders, cells), strict=True)) for _, cells in table]
        yield _Ranking(sweep=name, rows=rows)


def _run(plots: Any, record: Record, colour: str) -> _Run:
    by_phase = [sum(record.series(f"{phase}_seconds")[1]) for phase in _PHASES]
    # The final model is rated after the last iteration has ended.
    seconds = max(sum(by_phase), record.metrics[-1]["seconds"]) if record.metrics else 0
    diagnosis, problems = diagnose(record.config, record.metrics)
    return _Run(
        record=record,
        colour=colour,
        seconds=seconds,
        seconds_by_phase=by_phase,
        diagnosis=diagnosis,
        problems=list(problems.values()),
        opening=_opening_chart(plots, record),
    )


def _rating_chart(plots: Any, records: Sequence[Record]) -> _RatingChart | None:
    if not any(record.curve for record in records):
        return None
    return _RatingChart(
        sims=sorted(
            {each.config.rating.sims for each in records if each.config.training.method == "search"}
        ),
        wide_svg=plots.rating(records, narrow=False),
        narrow_svg=plots.rating(records, narrow=True),
    )


def _metric_charts(plots: Any, records: Sequence[Record], heading: str) -> dict[str, str]:
    return {
        title: plots.metric_chart(records, *metrics)
        for title, *metrics in _CHARTS[heading]
        if any(record.series(metrics[0])[0] for record in records)
    }


def _opening_chart(plots: Any, record: Record) -> _OpeningChart:
    """A report runs no code of the user's. For such a game, the run has stored its opening."""
    try:
        if runs_no_user_code(source := record.config.game):
            opening = opening_of(load_agent(record.folder, source, strict=True))
        elif (record.folder / OPENING_NAME).exists():
            opening = read_opening(record.folder)
        else:
            return _OpeningChart(error="The run has not stored its opening yet.")
    except (InputError, RulesError) as error:
        return _OpeningChart(error=str(error))
    return _OpeningChart(
        svg=plots.opening(opening), likeliest=next(iter(opening.priors)), after=opening.after
    )


def _settings(records: Sequence[Record]) -> dict[str, list[str]]:
    """Return each setting's value in each run."""
    configs = [record.settings for record in records]
    keys = dict.fromkeys(key for config in configs for key in config)
    return {key: [without_folders(str(config.get(key, ""))) for config in configs] for key in keys}
