"""The preset `alphazero`, against a plain PUCT that shares no code with our search."""

import math

import numpy as np
import pytest
from msgspec.structs import asdict

import azero
from azero.game.batch import PositionBatch
from azero.game.openings import random_openings
from azero.mcts.evaluators import NetworkEvaluator
from azero.mcts.search import Search
from azero.training.selfplay.games import SelfPlay
from azero.training.settings.request import load_config
from tests.settings import untrained_agent
from tests.toy_games import fake_network, nim, two_boxes


class Node:
    def __init__(self, position, prior):
        self.position = position
        self.prior = prior
        self.children = {}
        self.visits = 0
        self.totals = np.zeros(position.game.spec.players)


def expand(node, evaluate):
    """Return each seat's value, from 0 to 1."""
    position = node.position
    if position.result is not None:
        return (np.array(position.result) + 1) / 2
    (logits,), (values,) = evaluate(position.observation[None])
    weights = np.exp(logits[position.legal_values].astype(float))
    for move, weight in zip(position.legal, weights, strict=True):
        node.children[move] = Node(position.play(move), weight / weights.sum())
    if len(values) < len(node.totals):
        values = [values[0], -values[0]]
    return (np.roll(values, position.to_play) + 1) / 2


def score(parent, child):
    rate = math.log((parent.visits + 19652 + 1) / 19652) + 1.25
    value = child.totals[parent.position.to_play] / child.visits if child.visits else 0
    return value + rate * child.prior * math.sqrt(parent.visits) / (child.visits + 1)


def plain_puct(position, evaluate, sims):
    root = Node(position, 1)
    for _ in range(1 + sims):
        path = [root]
        while children := path[-1].children.values():
            path.append(max(children, key=lambda child: score(path[-1], child)))
        values = expand(path[-1], evaluate)
        for node in path:
            node.visits += 1
            node.totals += values
    return {move: child.visits for move, child in root.children.items()}


def paper(game="connect4", **overrides):
    return load_config("alphazero", {"game": game, "iterations": 1} | overrides)


def some_positions(game, count):
    batch = random_openings(game, 3 * np.arange(count), np.arange(count))
    return [azero.Position._of(each) for each in batch.each()]


@pytest.mark.parametrize("game", ["connect4", "tictactoe", "othello(4)", two_boxes, nim], ids=str)
def test_the_presets_search_agrees_visit_for_visit(game):
    game = azero.load_game(game)
    network = fake_network(game)
    positions = some_positions(game, 8)
    settings = asdict(paper().search) | {"sims": 100}
    for position, found in zip(
        positions, azero.search(positions, network, **settings), strict=True
    ):
        assert {move.move: move.visits for move in found.moves} == plain_puct(
            position, network, 100
        )


def test_it_agrees_in_the_fused_kernel_too():
    config = paper()
    agent = untrained_agent(config)
    rng = np.random.default_rng(0)
    agent.network.set_weights(
        [
            each + 0.05 * rng.random(each.shape) * rng.choice([-1, 1], each.shape)
            for each in agent.network.get_weights()
        ]
    )
    network = agent.freeze()
    search = Search(agent.game, NetworkEvaluator(agent.game, network, 1, False), config.search)
    assert search.fused
    for position in some_positions(agent.game, 10):
        visits = search(position._batch, np.arange(1)).edges["visits"].tolist()
        assert visits == list(plain_puct(position, network, config.search.sims).values())


def test_its_examples_are_the_visit_shares_and_the_results():
    config = paper("tictactoe", **{"search.sims": 20})
    games = SelfPlay.of(config, untrained_agent(config)).play(np.arange(30), 1)
    visits = games.examples.shares * 20
    np.testing.assert_allclose(visits, visits.round(), atol=1e-5)
    assert len(games.examples) == sum(len(ending.history) for ending in games.endings)
    results = [e.result[ply % 2] for e in games.endings for ply in range(len(e.history))]
    assert games.examples.values[:, 0].tolist() == results


@pytest.mark.parametrize("alpha", [0.03, 0.3, 3.0])
def test_the_noise_has_the_variance_of_its_alpha(alpha):
    settings = paper(
        **{"search.dirichlet_alpha": alpha, "search.noise": 1, "search.sims": 1}
    ).search
    game = azero.load_game("connect4")
    search = Search(game, NetworkEvaluator(game, fake_network(game)), settings, explore=True)
    priors = search(PositionBatch.initial(game, 3000), np.arange(3000)).edges["prior"]
    assert priors.var() == pytest.approx(6 / 49 / (7 * alpha + 1), rel=0.06)


def test_gumbel_search_spends_every_simulation_without_the_solver():
    position = azero.Position("connect4", "4 1 4 1 4 1")
    network = fake_network(position.game)
    assert azero.search(position, network, sims=60).moves[0].proven
    found = azero.search(position, network, sims=60, solver=False, candidates=7)
    assert (found.best, sum(move.visits for move in found.moves)) == ("4", 60)
    assert not any(move.proven for move in found.moves)
