"""The commands `train`, `resume` and `selfplay`."""

import secrets
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from azero.agent.agent import MODEL_NAME, Agent, load_agent
from azero.agent.run_config import CONFIG_NAME, RunConfig
from azero.arena.ladder import affordable_match, climb_ladder
from azero.arena.match import Match
from azero.cli.output import counting_games, note, show, warned
from azero.cli.stopping import advise
from azero.cli.workers import cluster_of, playing_on
from azero.core.limits import DEFAULT_SIMS
from azero.core.outputs import require_new
from azero.core.system import PROGRAM, quote
from azero.errors import InputError
from azero.game.base import Game
from azero.game.positions import move_names, sample_start
from azero.parallel.threads import core_count
from azero.training.api import given, start_run
from azero.training.budget import Budget
from azero.training.config import (
    Config,
    anchor_paths,
    code_in,
    load_config,
    parse_assignment,
    stored_config,
)
from azero.training.data.example_files import most_games, write_examples
from azero.training.diagnosis.bottleneck import slow_rules
from azero.training.diagnosis.verdict import diagnose
from azero.training.evaluation.curve import fit_curve
from azero.training.evaluation.metrics import Metrics
from azero.training.loop import learn
from azero.training.progress import advance, progress_bar
from azero.training.run import Run, untrained_agent
from azero.training.storage.folder import require_run
from azero.training.storage.metrics_log import read_metrics
from azero.training.warm_up import warm_up

_EXTRAS = {
    "sims_per_second": "  {sims_per_second:7,.0f} sims/s",
    "elo": "  Elo {elo:+z.0f} ({elo_low:+z.0f} to {elo_high:+z.0f})",
    "held_out_loss": "  held-out loss {held_out_loss:.3f} (value {held_out_value_loss:.3f})",
    "accuracy": "  accuracy {accuracy:.3f}",
    "gate_score": "  gate {gate_score:.2f}",
}
_NOT_RATED = "The final model has no Elo, since its rating games would have taken too long."
_LADDER_SECONDS = 3.0, 10.0  # its least and most
_SEED_BITS = 48  # a reader of JSON may hold no more than 53 exactly


def train(options: Namespace) -> None:
    overrides = _overrides(options) | given(minutes=options.minutes, iterations=options.iterations)
    given_run = options.config, options.out, overrides, options.examples, options.start
    with cluster_of(options) as cluster, start_run(*given_run, cluster) as run:
        outcome = _carry_on(options, run)
    show(options, *outcome)


def resume(options: Namespace) -> None:
    changes = given(minutes=options.minutes, iterations=options.iterations, device=options.device)
    with cluster_of(options) as cluster, Run.open(options.run, changes, cluster) as run:
        outcome = _carry_on(options, run)
    show(options, *outcome)


def trust(options: Namespace) -> None:
    for folder in options.runs:
        require_run(folder)
    lines, named = list[str](), dict[str, dict[str, str]]()
    for folder in options.runs:
        config = RunConfig(folder)
        named[str(folder)] = code = code_in(anchor_paths(config.settings(), folder))
        config.trust()
        lines.append(f"azero may now run what {config.path} names{':' if code else '.'}")
        lines += [f"  {key} = {text!r}" for key, text in code.items()]
    show(options, {"runs": named}, lines)


def _overrides(options: Namespace) -> dict[str, Any]:
    return dict(map(parse_assignment, options.set)) | given(
        seed=options.seed, workers=options.workers, device=options.device
    )


def _carry_on(options: Namespace, run: Run) -> tuple[dict[str, Any], list[str]]:
    config, folder = run.config, quote(str(run.folder))
    flags = f" --ray {quote(options.ray)}" if options.ray else ""
    advise(f"Stopped. Carry on with: {PROGRAM} resume {folder}{flags}")
    warm_up(run)
    budget = Budget(run, config.closing_seconds)
    _learn_with_progress(run, budget)
    least, most = _LADDER_SECONDS
    seconds = max(least, config.closing_seconds) if config.minutes else most
    matches = list(climb_ladder(run.best, min(seconds, budget.seconds_left), config.cores))
    metrics = read_metrics(run.folder)
    speed = metrics[-1].get("sims_per_second") if metrics else None
    opponent, games = affordable_match(run.agent.game, speed, config.cores)
    diagnosis, curve = diagnose(config, metrics), fit_curve(metrics)
    rated = curve if curve and curve.points[-1]["iteration"] == run.iteration else None
    player = quote(f"{run.folder}@{DEFAULT_SIMS}")
    doubled = " ".join(f"--{unit} {2 * amount:g}" for unit, amount in _limits(config).items())
    lines = [
        f"Trained for {run.iteration} iterations in {run.seconds:.0f} s: {run.folder / MODEL_NAME}",
        *_held_out_lines(run),
        *([f"Elo of the final model: {rated.rating(-1)} against {rated.anchor}"] if rated else []),
        *[_NOT_RATED] * bool(config.rating.share and not rated),
        f"Strength at {DEFAULT_SIMS} simulations, with each opening played from every seat:",
        *([_strength(match) for match in matches] or ["  no match finished in time"]),
        *warned(run.agent.warnings),
        diagnosis.summary,
        *(f"  {problem}" for problem in diagnosis.problems.values()),
        *filter(None, [None if run.agent.game.is_adapted else slow_rules(metrics)]),
        "Next:",
        f"  {PROGRAM} arena {quote(config.game)} {player} {opponent} --games {games}",
        f"  {PROGRAM} analyze {folder}{_first_rolls(run.agent.game)}",
        f"  {PROGRAM} report {folder}",
        *[f"  {PROGRAM} resume {folder} {doubled}{flags}"] * (not run.has_stopped_improving),
    ]
    result = {
        "run": str(run.folder),
        "iterations": run.iteration,
        "seconds": run.seconds,
        "elo": rated.rating(-1)._asdict() if rated else None,
        "warnings": run.agent.warnings,
        "scores": {match.names[1]: match.score(0) for match in matches},
        "diagnosis": diagnosis._asdict(),
    }
    return result, lines


def _held_out_lines(run: Run) -> Iterator[str]:
    if run.held_out and not run.config.rating.gate:
        best = int(np.argmin(losses := run.held_out_losses))
        yield (
            f"The model is that of iteration {best + 1}, whose loss on {len(run.held_out)} "
            f"held-out examples was the lowest: {losses[best]:.3f}."
        )
    if run.has_stopped_improving:
        yield "Training stopped early, since the held-out loss no longer fell."


def _first_rolls(game: Game) -> str:
    """Return the flag that leads past any chance at the start of the game."""
    names = move_names(game, sample_start(game).histories[0])
    return f" --moves={quote(' '.join(names))}" if names else ""


def _limits(config: Config) -> dict[str, float]:
    return given(minutes=config.minutes, iterations=config.iterations)


def _learn_with_progress(run: Run, budget: Budget) -> None:
    if run.is_finished:
        list(learn(run, budget))  # which rates the final model, if a stop came before that
        if run.has_stopped_improving:
            note(f"To train on, raise 'training.patience' in {run.folder / CONFIG_NAME}.")
        else:
            note(f"{run.folder} has used its budget. Raise it with --minutes or --iterations.")
        return
    config = run.config
    length = " or ".join(f"{amount:g} {unit}" for unit, amount in _limits(config).items())
    team = f"{run.cluster.cores} cluster cores" if run.cluster else f"{config.cores} workers"
    note(
        f"Training {run.agent.game.spec.name} into {run.folder} for {length}: "
        f"{config.network.kind} with {run.agent.network.count_params():,} weights, {team}"
        f"{' and a GPU' * (config.device != 'cpu')}."
    )
    with progress_bar(budget, leave=False) as bar:
        for metrics in learn(run, budget):
            advance(bar, budget)
            if run.config != config:
                config = run.config
                note(
                    f"Grown to {config.network.blocks} blocks of {config.network.channels} "
                    f"channels, and {config.search.sims} simulations a move."
                )
            note(_iteration_line(metrics, config.training.batch_size))


def _iteration_line(metrics: Metrics, batch_size: int) -> str:
    line = (
        f"iteration {metrics['iteration']:3}  {metrics['seconds']:4.0f} s  "
        f"policy loss {metrics['policy_loss']:.3f}  value loss {metrics['value_loss']:.3f}  "
        f"{metrics['steps'] * batch_size / metrics['training_seconds']:6,.0f} examples/s"
    )
    return line + "".join(
        form.format(**metrics) for name, form in _EXTRAS.items() if name in metrics
    )


def _strength(match: Match) -> str:
    losses, draws, wins = np.bincount(1 + match.outcomes(0).ravel(), minlength=3)
    cut_off = f"; `max_moves` cut off {sum(match.cut_off)} of the draws" * any(match.cut_off)
    return (
        f"  against {match.names[1]:9}  {match.score(0):.2f}  "
        f"({wins} won, {draws} drawn, {losses} lost{cut_off})"
    )


def selfplay(options: Namespace) -> None:
    require_new(options.out, "--out")
    agent, config = _agent_and_config(options)
    if options.games > (most := most_games(agent.game)):
        raise InputError(
            f"--games is too large: a file holds about {most:,} games of {agent.game.spec.name}. "
            "Write several files."
        )
    options.out.parent.mkdir(parents=True, exist_ok=True)
    machines = playing_on(options, agent.game, config.cores, config.device)
    with machines as workers, counting_games(options.games) as count:
        ids = np.arange(options.games)
        played = config.selfplay_of(agent).play(ids, workers, on_finished=count)
    examples = replace(
        played.examples, values=config.search.scale.to_results(played.examples.values)
    )
    write_examples(options.out, examples, agent.game, played.game_ids)
    result = {"file": str(options.out), "games": options.games, "positions": len(examples)}
    lines = [
        f"Wrote {len(examples)} examples from {options.games} games to {options.out}",
        f"The seed was {config.seed}. With --seed {config.seed}, it plays the same games again.",
    ]
    show(options, result | {"seed": config.seed}, lines, agent.warnings)


def _agent_and_config(options: Namespace) -> tuple[Agent, Config]:
    # A file holds the positions played and their games' results, unless the user sets otherwise.
    plain = {"selfplay.result_weight": 1.0, "selfplay.proofs": 0}
    fresh = {"workers": core_count(), "seed": secrets.randbits(_SEED_BITS)}
    overrides = plain | fresh | _overrides(options)
    path = Path(options.model)
    is_model = (path / MODEL_NAME).exists() or (
        path.is_file() and path.suffix.lower() not in (".toml", ".py")
    )
    if not is_model and path.suffix != ".safetensors":
        config = load_config(options.model, overrides)
        return untrained_agent(config), config
    for key in overrides:
        if key.partition(".")[0] in ("game", "network") or key.startswith("search.result_"):
            raise InputError(f"'{key}' is fixed by the model {path}, and cannot be set.")
    agent = load_agent(path, options.game)
    # The machine that trained the model has no say in how this one is used.
    own = {key: value for key, value in agent.config["selfplay"].items() if key != "parallel"}
    values = agent.config | {"device": "cpu", "selfplay": own, "rating": {}}
    config = stored_config(values, overrides | {"game": agent.game.source})
    agent.network.to(config.device)
    return agent, config
