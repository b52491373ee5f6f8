"""The commands `sweep` and `report`."""

from argparse import Namespace

from azero.authoring.loading import modules
from azero.cli.output import (
    counting_games,
    note,
    page_output,
    show,
    table,
    write_page,
)
from azero.cli.stopping import advise
from azero.cli.workers import cluster_of
from azero.core import files
from azero.core.outputs import Output
from azero.core.system import PROGRAM, quote
from azero.core.tables import as_csv
from azero.errors import InputError
from azero.experiments.plan import Trial, plan_sweep
from azero.experiments.ranking import (
    COLUMNS,
    RANKING_NAME,
    Standing,
    pairs_among,
    rank_trials,
    with_failures,
)
from azero.experiments.record import read_records
from azero.experiments.report import render_report
from azero.experiments.sweep import FINISHED, SKIPPED, train_all
from azero.parallel.threads import usable_cores
from azero.training.diagnosis.verdict import diagnose


def sweep(options: Namespace) -> int:
    snapshot = modules.Snapshot()  # every run gets the rules as they are now
    with modules.keeping(snapshot):
        return _sweep(options, snapshot)


def _sweep(options: Namespace, snapshot: modules.Snapshot) -> int:
    settings, trials = plan_sweep(options.file, options.out)
    if options.ray and any(trial.config.resources.device != "cpu" for trial in trials):
        raise InputError("A sweep on a cluster trains on CPUs, so 'device' must be \"cpu\".")
    output = Output(
        paths=[options.out / "ranking.txt", options.out / RANKING_NAME],
        comment=lambda text: f"\n({text})\n".encode(),
        signature=rb"rank +setting +verdict +elo +margin ",
    )
    output.require_replaceable()

    def announce(trial: Trial, outcome: str) -> None:
        note(f"{trial.folder} {outcome}")

    with cluster_of(options) as cluster:
        workers = cluster or usable_cores(options.workers)
        note(f"Training {len(trials)} runs into {options.out}.")
        advise("Stopped. The same command carries on.")
        outcomes = dict(zip(trials, train_all(trials, workers, snapshot, announce), strict=True))
        failed = {
            trial: text for trial, text in outcomes.items() if text not in (FINISHED, SKIPPED)
        }
        done = [trial for trial in trials if trial not in failed]
        ranking = list[Standing]()
        for game in dict.fromkeys(trial.config.game for trial in done):
            own = [trial for trial in done if trial.config.game == game]
            with counting_games(len(pairs_among(len(own))) * settings.games) as advance:
                ranking += rank_trials(own, settings, workers=workers, on_finished=advance)
    ranking = with_failures(ranking, failed)
    rows = [COLUMNS, *(standing.row() for standing in ranking)]
    runs = [
        {"run": str(t.folder), "setting": t.setting, "seed": t.config.seed, "status": outcome}
        for t, outcome in outcomes.items()
    ]
    lines = table(rows, text_columns=3)
    lines += [f"{trial.folder} {outcome}" for trial, outcome in failed.items()]
    if done or not any(path.exists() for path in output.paths):  # or an earlier ranking stays
        text = files.readable("".join(f"{line}\n" for line in lines))
        output.write(text.encode(), as_csv(rows))
        next_step = f" Next: {PROGRAM} report {quote(str(options.out))}" if done else ""
        lines.append(f"Saved as {options.out / RANKING_NAME}.{next_step}")
    show(options, {"runs": runs, "ranking": [row._asdict() for row in ranking]}, lines)
    return 1 if failed else 0


def report(options: Namespace) -> None:
    page = page_output(options.out)
    records = read_records(options.runs)
    write_page(page, render_report(records, options.runs))
    runs = [{"run": str(r.folder), **diagnose(r.config, r.metrics)._asdict()} for r in records]
    show(options, {"file": str(options.out), "runs": runs}, [f"Wrote {options.out}"])
