"""The command `selfplay`."""

import secrets
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from azero.agent.agent import MODEL_NAME, Agent, load_agent
from azero.cli.output import counting_games, show
from azero.cli.settings import overrides_in
from azero.cli.workers import playing_on
from azero.core.outputs import require_new
from azero.core.settings import dotted
from azero.errors import InputError
from azero.formats import upgrade
from azero.game.hidden import is_hidden
from azero.training.data.example_files import most_games, write_examples
from azero.training.selfplay.games import SelfPlay
from azero.training.selfplay.sampling import Sampler
from azero.training.settings.config import RESOURCE_KEYS, Config
from azero.training.settings.reading import read_values
from azero.training.settings.request import Request
from azero.training.state import new_agent

_SEED_BITS = 48  # a reader of JSON may hold no more than 53 exactly
# A file holds the positions played and their games' results, unless the user sets otherwise.
_PLAIN_EXAMPLES = {
    "selfplay.result_weight": 1.0,
    "selfplay.proofs": 0,
    "selfplay.skip_decided": 0.0,
}


def selfplay(options: Namespace) -> None:
    require_new(options.out, "--out")
    agent, config = _agent_and_config(options)
    if options.games > (most := most_games(agent.game)):
        raise InputError(
            f"--games is too large: a file holds about {most:,} games of {agent.game.spec.name}. "
            "Write several files."
        )
    options.out.parent.mkdir(parents=True, exist_ok=True)
    machines = playing_on(options, agent.game, config.resources.cores, config.resources.device)
    with machines as workers, counting_games(options.games) as count:
        ids = np.arange(options.games)
        if is_hidden(agent.game):
            sampler = Sampler(agent.game, agent.freeze(), config.search.scale, config.seed)
            played = sampler.play(ids, workers, on_finished=count).games
        else:
            played = SelfPlay.of(config, agent).play(ids, workers, on_finished=count)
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
    overrides = _PLAIN_EXAMPLES | {"seed": secrets.randbits(_SEED_BITS)} | overrides_in(options)
    path = Path(options.model)
    is_model_file = path.is_file() and path.suffix.lower() not in (".toml", ".py")
    if not (is_model_file or (path / MODEL_NAME).exists() or path.suffix == ".safetensors"):
        request = Request.of(read_values(options.model), overrides)
        config = request.config()
        return new_agent(config, request.game), config
    for key in overrides:
        if key.partition(".")[0] in ("game", "network") or key.startswith("search.result_"):
            raise InputError(f"'{key}' is fixed by the model {path}, and cannot be set.")
    agent = load_agent(path, options.game)
    # The machine that trained the model has no say in how this one is used.
    values = {
        key: value
        for key, value in dotted(agent.config).items()
        if key not in RESOURCE_KEYS and not key.startswith(("rating.", "starts"))
    }
    if upgrade.has_cheated(values, agent.game):
        values = upgrade.without_search(values)
    request = Request.of(values, overrides, agent.game)
    config = request.config()
    agent.network.to(config.resources.device)
    return replace(agent, game=request.game), config
