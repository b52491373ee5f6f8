"""The commands `train` and `resume`."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from azero.agent.agent import MODEL_NAME
from azero.arena.ladder import affordable_match, climb_ladder
from azero.arena.match import Match
from azero.authoring.adapters.base import AdaptedRules
from azero.authoring.check.checker import secret_warnings
from azero.authoring.check.speed import why_not_compiled
from azero.cli.output import note, show, warned
from azero.cli.settings import overrides_in
from azero.cli.stopping import advise
from azero.cli.workers import cluster_of
from azero.core.limits import DEFAULT_SIMS
from azero.core.system import PROGRAM, quote
from azero.formats.run_config import CONFIG_NAME
from azero.game.base import Game
from azero.game.batch import move_names
from azero.game.hidden import is_hidden
from azero.game.openings import sample_start
from azero.training import budget
from azero.training.api import given, start_run
from azero.training.diagnosis.bottleneck import slow_rules
from azero.training.diagnosis.verdict import diagnose
from azero.training.evaluation.curve import fit_curve
from azero.training.evaluation.metrics import Metrics
from azero.training.loop import learn
from azero.training.progress import advance, progress_bar
from azero.training.run import Run, open_run
from azero.training.settings.config import Config
from azero.training.storage.metrics_log import read_metrics

_EXTRAS = {
    "sims_per_second": "  {sims_per_second:7,.0f} sims/s",
    "elo": "  Elo {elo:+z.0f} ({elo_low:+z.0f} to {elo_high:+z.0f})",
    "nash_conv": "  NashConv {nash_conv:.3f}",
    "held_out_loss": "  held-out loss {held_out_loss:.3f} (value {held_out_value_loss:.3f})",
    "accuracy": "  accuracy {accuracy:.3f}",
    "gate_score": "  gate {gate_score:.2f}",
}
_STRENGTH = f"Strength at {DEFAULT_SIMS} simulations, with each opening played from every seat:"
_STRENGTH_WITH_SECRETS = "Strength, with each deal played from every seat:"
_NOT_RATED = "The final model has no Elo, since its rating games would have taken too long."
_LADDER_SECONDS = 3.0, 10.0  # its least and most


def train(options: Namespace) -> None:
    with (
        cluster_of(options) as cluster,
        start_run(
            options.config,
            options.out,
            overrides_in(options),
            examples=options.examples,
            start_from=options.start,
            cluster=cluster,
        ) as run,
    ):
        result, lines = _carry_on(options, run)
    show(options, result, lines)


def resume(options: Namespace) -> None:
    changes = given(minutes=options.minutes, iterations=options.iterations, device=options.device)
    with cluster_of(options) as cluster, open_run(options.run, changes, cluster) as run:
        result, lines = _carry_on(options, run)
    show(options, result, lines)


def _carry_on(options: Namespace, run: Run) -> tuple[dict[str, Any], list[str]]:
    state = run.state
    resume = f"{PROGRAM} resume {quote(str(run.folder))}"
    flags = f" --ray {quote(options.ray)}" if options.ray else ""
    advise(f"Stopped. Carry on with: {resume}{flags}")
    if advice := why_not_compiled(run.game):
        note(advice)
    _learn_with_progress(run)
    metrics = read_metrics(run.folder)
    matches = _closing_matches(run)
    diagnosis = diagnose(run.config, metrics)
    curve = fit_curve(metrics)
    rated = curve if curve and curve.points[-1]["iteration"] == state.iteration else None

    warnings = secret_warnings(run.game)

    model = run.folder / MODEL_NAME
    lines = [f"Trained for {state.iteration} iterations in {state.seconds:.0f} s: {model}"]
    lines += _held_out_lines(run)
    if rated:
        lines.append(f"Elo of the final model: {rated.rating(-1)} against {rated.anchor}")
    elif run.config.rating.share:
        lines.append(_NOT_RATED)
    lines.append(_STRENGTH_WITH_SECRETS if is_hidden(run.game) else _STRENGTH)
    lines += [_strength(run.game, match) for match in matches] or ["  no match finished in time"]
    lines += warned(warnings)
    lines.append(diagnosis.summary)
    lines += [f"  {problem}" for problem in diagnosis.problems.values()]
    if not isinstance(run.game.rules, AdaptedRules) and (bottleneck := slow_rules(metrics)):
        lines.append(bottleneck)
    lines += _next_commands(run)
    if not state.has_stopped_improving:
        doubled = (f"--{unit} {2 * amount:g}" for unit, amount in _limits(run.config).items())
        lines.append(f"  {resume} {' '.join(doubled)}{flags}")
    result = {
        "run": str(run.folder),
        "iterations": state.iteration,
        "seconds": state.seconds,
        "elo": rated.rating(-1)._asdict() if rated else None,
        "warnings": warnings,
        "compiled": run.game.is_compiled,
        "hidden": is_hidden(run.game),
        "scores": {match.names[1]: match.score(0) for match in matches},
        "diagnosis": diagnosis._asdict(),
    }
    return result, lines


def _closing_matches(run: Run) -> list[Match]:
    config = run.config
    least, most = _LADDER_SECONDS
    seconds = max(least, budget.closing_seconds(config)) if config.minutes else most
    spent = run.state.seconds + run.files.metrics.last.get("rating_seconds", 0)
    seconds = min(seconds, budget.seconds_left(config, spent))
    return list(climb_ladder(run.state.networks.best, seconds, config.resources.cores))


def _next_commands(run: Run) -> Iterator[str]:
    speed = run.files.metrics.last.get("sims_per_second")
    opponent, games = affordable_match(run.game, speed, run.config.resources.cores)
    folder = quote(str(run.folder))
    player = folder if is_hidden(run.game) else quote(f"{run.folder}@{DEFAULT_SIMS}")
    yield "Next:"
    flags = f"--games {games}" + f" --starts {quote(run.config.starts)}" * bool(run.config.starts)
    yield f"  {PROGRAM} arena {quote(run.config.game)} {player} {opponent} {flags}"
    yield f"  {PROGRAM} analyze {folder}{_first_rolls(run.game)}"
    yield f"  {PROGRAM} report {folder}"


def _held_out_lines(run: Run) -> Iterator[str]:
    validation = run.state.validation
    if validation and not run.config.rating.gate:
        best = int(np.argmin(validation.losses))
        yield (
            f"The model is that of iteration {best + 1}, whose loss on {len(validation.examples)} "
            f"held-out examples was the lowest: {validation.losses[best]:.3f}."
        )
    if run.state.has_stopped_improving:
        yield "Training stopped early, since the held-out loss no longer fell."


def _first_rolls(game: Game) -> str:
    """Return the flag that leads past any chance at the start of the game."""
    names = move_names(game, sample_start(game).histories[0])
    return f" --moves={quote(' '.join(names))}" if names else ""


def _limits(config: Config) -> dict[str, float]:
    return given(minutes=config.minutes, iterations=config.iterations)


def _learn_with_progress(run: Run) -> None:
    if run.is_finished:
        list(learn(run))  # which rates the final model, if a stop came before that
        if run.state.has_stopped_improving:
            note(f"To train on, raise 'training.patience' in {run.folder / CONFIG_NAME}.")
        else:
            note(f"{run.folder} has used its budget. Raise it with --minutes or --iterations.")
        return
    config = run.config
    length = " or ".join(f"{amount:g} {unit}" for unit, amount in _limits(config).items())
    if isinstance(run.workers, int):
        team = f"{config.resources.cores} workers"
    else:
        team = f"{run.workers.cores} cluster cores"
    weights = run.state.networks.agent.network.count_params()
    note(
        f"Training {run.game.spec.name} into {run.folder} for {length}: "
        f"{config.network.kind} with {weights:,} weights, {team}"
        f"{' and a GPU' * (config.resources.device != 'cpu')}."
    )
    with progress_bar(run, leave=False) as bar:
        for metrics in learn(run):
            advance(bar, run)
            if run.config != config:
                config = run.config
                note(
                    f"Grown to {config.network.blocks} blocks of {config.network.channels} "
                    f"channels, and {config.search.sims} simulations a move."
                )
            note(_iteration_line(metrics, config.training.batch_size))


def _iteration_line(metrics: Metrics, batch_size: int) -> str:
    policy = (
        "policy loss {policy_loss:.3f}"
        if "policy_loss" in metrics
        else "entropy {policy_entropy:.3f}"
    )
    line = (
        f"iteration {metrics['iteration']:3}  {metrics['seconds']:4.0f} s  "
        f"{policy.format(**metrics)}  value loss {metrics['value_loss']:.3f}  "
        f"{metrics['steps'] * batch_size / metrics['training_seconds']:6,.0f} examples/s"
    )
    return line + "".join(
        form.format(**metrics) for name, form in _EXTRAS.items() if name in metrics
    )


def _strength(game: Game, match: Match) -> str:
    losses, draws, wins = np.bincount(1 + match.outcomes(0).ravel(), minlength=3)
    cut_off = f"; `max_moves` cut off {sum(match.cut_off)} of the draws" * any(match.cut_off)
    mean = game.spec.in_units(match.results(0).mean())
    points = f"; mean result {mean:+.3g}" * (is_hidden(game) and game.spec.result_range != (-1, 1))
    return (
        f"  against {match.names[1]:9}  {match.score(0):.2f}  "
        f"({wins} won, {draws} drawn, {losses} lost{cut_off}{points})"
    )
