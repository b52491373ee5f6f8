import json
import shutil
import subprocess
from dataclasses import make_dataclass
from enum import Enum
from pathlib import Path

import numpy as np
import pytest

import azero
from azero import nn
from azero.agent.agent import Agent
from azero.agent.outputs import logits_and_value
from azero.cli import main
from azero.export.web.folder import _listed_moves, export_web
from azero.export.web.network import describe_network
from azero.game.batch import PositionBatch
from azero.players.analysis import analyze_position
from azero.players.handicap import level_player
from azero.players.levels import LEVELS
from azero.players.search import model_player
from azero.training.settings.request import load_config
from tests.players.test_levels import moves_of
from tests.settings import untrained_agent
from tests.toy_games import regrets

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="the web player needs Node")

PORTS = Path(__file__).with_name("ports.mjs")
GAMES = {
    "connect4": "connect4",
    "nim": "tests.toy_games:Nim",
    "bids": "tests.path_games:Bids",
    "dice": "tests.toy_games:LoadedDice",
    "locks": "tests.odd_games:Locks(prize=0.1,money=500)",
    "kuhn": "tests.secret_games:Kuhn",
    "runs": "tests.path_games:Runs",
    "fastPawns": "tests.path_games:FastPawns",
}


def shaken(network, seed=0):
    """An untrained network gives nearly the same answer to everything."""
    rng = np.random.default_rng(seed)
    for name, weight in network.named_weights.items():
        if not name.startswith("board_norm"):
            weight.value[...] += rng.uniform(-0.15, 0.15, weight.shape)
    return network


def in_node(folder, port, body):
    """`places` are the recorded games' positions with a player to move, as the port has them."""
    program = f"""
        import {{ checkRules, loadPlayer }} from "{(folder / "player.mjs").as_uri()}";
        import {{ {port} as rules }} from "{PORTS.as_uri()}";
        import {{ readFileSync }} from "node:fs";
        const games = JSON.parse(readFileSync(new URL("{(folder / "games.json").as_uri()}")));
        const places = games.flatMap((steps) => {{
            let state = rules.start(), names = [], made = 0;
            return steps.filter((step) => !step.result).flatMap((step) => {{
                const place = {{ state, names, movesMade: made }};
                [state, names] = [rules.play(state, step.move), [...names, step.name]];
                return step.legal ? (made++, [place]) : [];
            }});
        }});
        const sample = (count) => [...new Map(places.map((p) => [String(p.names), p])).values()]
            .filter((_, i, all) => i % Math.ceil(all.length / count) === 0);
        const failure = (promise) => promise.then(() => "", (error) => error.message);
        const each = async (items, ask) => {{
            const answers = [];
            for (const item of items) answers.push(await ask(item));
            return answers;
        }};
        console.log(JSON.stringify(await (async () => {{ {body} }})()));
    """
    command = ["node", "--input-type=module"]
    done = subprocess.run(command, input=program, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    made = {}

    def export(port):
        if port not in made:
            # Python's cache shows the network a mirrored board at times, and the web player never.
            small = {"network.blocks": 1, "network.channels": 12, "training.symmetries": False}
            agent = untrained_agent(load_config(GAMES[port], small))
            shaken(agent.network)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr("azero.export.web.recording._GAMES", (2, 16))
                export_web(agent, folder := tmp_path_factory.mktemp(port))
            made[port] = agent, folder
        return made[port]

    return export


def position_at(agent, names):
    return azero.Position(agent.game, names)._batch


def name_of(agent, names, move):
    if agent.game.spec.has_parts and isinstance(move, int):
        return agent.game.spec.layout.move_name(move)
    return azero.Position(agent.game, names).play(move).moves[-1]


@pytest.mark.parametrize("port", GAMES)
def test_a_port_passes_and_gets_the_answers_of_python(exported, port):
    agent, folder = exported(port)
    checked, answers = in_node(
        folder,
        port,
        """const player = await loadPlayer(rules);
        const ask = async ({ state, names }) => [names, await player.evaluate(state)];
        return [await checkRules(rules), await each(sample(25), ask)];""",
    )
    assert checked["positions"] > checked["games"] > 5 < len(answers)
    for names, answer in answers:
        player, position = model_player(agent, 0), position_at(agent, names)
        view = analyze_position(player, position)
        priors = {name_of(agent, names, each["move"]): each["prior"] for each in answer["moves"]}
        assert priors == pytest.approx({each.move: each.prior for each in view.moves}, abs=1e-5)
        assert answer["values"] == pytest.approx(view.values, abs=1e-5)


@pytest.mark.parametrize(
    ("port", "sims"),
    [
        *((port, 12) for port in GAMES if port not in ("dice", "kuhn")),
        ("connect4", 100),
        ("connect4", 400),
    ],
)
def test_search_makes_the_moves_of_python(exported, port, sims):
    agent, folder = exported(port)
    answers = in_node(
        folder,
        port,
        f"""const player = await loadPlayer(rules, {{ sims: {sims} }});
        const ask = async (at) => [at.names, await player.move(at.state, at)];
        return each(sample({40 if sims < 400 else 20}), ask);""",
    )
    same = []
    for names, move in answers:
        start = azero.Position(agent.game, names)
        best = analyze_position(model_player(agent, sims), start._batch).best
        own, real = (start.play(each) for each in (name_of(agent, names, move), best))
        same.append(own == real or (own.result and own.result == real.result))
    assert np.mean(np.array(same, bool)) >= 0.95  # rounding may break a tie the other way


def test_search_weighs_the_outcomes_of_chance(exported):
    """Late in the race, search sees to the end, and so must play exactly."""
    agent, folder = exported("dice")
    answers = in_node(
        folder,
        "dice",
        """const player = await loadPlayer(rules, { sims: 1000, seed: 1 });
        const late = sample(1000).filter(({ state }) => Math.min(...state.places) >= 2);
        const distinct = new Map(late.map((at) => [JSON.stringify(at.state), at])).values();
        return each(distinct, async (at) => [at.names, await player.move(at.state, at)]);""",
    )
    positions, costs = regrets(agent.game)
    by_state = dict(zip(positions.states[:, 0], costs, strict=True))
    own = [by_state[azero.Position(agent.game, names).state] for names, _ in answers]
    assert max(cost[move] for cost, (_, move) in zip(own, answers, strict=True)) < 1e-6
    assert np.max(own, axis=0).min() > 0.1  # either move is a real mistake somewhere


def test_a_low_level_draws_its_moves_as_in_python(exported):
    agent, folder = exported("connect4")
    moves = in_node(
        folder,
        "connect4",
        """const player = await loadPlayer(rules, { level: "Easy", seed: 0 });
        return each(Array(400), () => player.move(rules.start()));""",
    )
    start = PositionBatch.initial(agent.game, 1000)
    real = np.ravel(moves_of(level_player(agent, LEVELS["easy"]), start))
    own, real = (np.bincount(each, minlength=7) / len(each) for each in (moves, real))
    assert np.abs(own - real).max() < 0.08 < 1 - real.max()


def test_each_fault_of_a_port_is_named(exported):
    faults = {
        "legal: (s) => rules.legal(s).slice(1)": "In the first position: `legal` lacks 0.",
        "legal: (s) => [0, 1, 2, 3, 4, 5, 6]": "which Python does not",
        "legal: () => { throw new Error('no'); }": "`legal` throws Error: no",
        "toPlay: () => 0": "`toPlay` gives 0, where Python gives 1",
        "result: (s) => rules.result(s)?.reverse()": "`result` gives [",
        "result: () => null": "`result` gives null, where Python gives [",
        "observe: (s) => rules.observe({ ...s, seat: 0 })": "plane 0), where Python gives 0",
        "observe: (s) => s.cells": "a flat array of 126 numbers, and gives 42",
        "play: (s, move) => Object.assign(s, rules.play(s, move))": "`play` alters its state",
        "play: () => {}": "`play` returns no state",
        "observe: undefined": "The rules lack `observe`",
    }
    ports = ", ".join(f"{{ ...rules, {fault} }}" for fault in faults)
    check = "return each([%s], (port) => failure(checkRules(port)));"
    for message, wanted in zip(
        in_node(exported("connect4")[1], "connect4", check % ports), faults.values(), strict=True
    ):
        assert wanted in message
    fair = "{ ...rules, chance: (s) => rules.chance(s).map(([face]) => [face, 1 / 3]) }"
    (message,) = in_node(exported("dice")[1], "dice", check % fair)
    assert "`chance` gives 0 the probability 0.333" in message


def test_a_wrong_call_is_refused_by_name(exported):
    messages = in_node(
        exported("dice")[1],
        "dice",
        """const player = await loadPlayer(rules), { state } = places[0];
        const stray = await loadPlayer({ ...rules, legal: () => [2] });
        return Promise.all([
            loadPlayer(rules, { level: "tough" }),
            loadPlayer(rules, { sims: -1 }),
            loadPlayer(rules, { simulations: 5 }),
            loadPlayer({ ...rules, chance: undefined }),
            player.move(rules.start()),
            player.move({ ...state, places: [6, 0] }),
            player.move(state, { signal: AbortSignal.abort(new Error("enough")) }),
            stray.move(state),
        ].map(failure));""",
    )
    causes = "'tough'", "not -1", "'simulations'", "`chance`", "Chance is", "over", "enough", "s 2,"
    assert all(cause in message for cause, message in zip(causes, messages, strict=True))


def every_layer(board):
    x = nn.Conv2D(5, (2, 3), padding="same", dilation_rate=(2, 1), activation="relu")(board)
    x = nn.BatchNormalization(axis=2)(nn.Dropout(0.5)(x))
    gate = nn.Dense(5, "sigmoid")(nn.GlobalAveragePooling2D()(x))
    x = nn.Concatenate(axis=1)([nn.Multiply()([x, gate]), nn.Softmax(axis=2)(x)])
    x = nn.BatchNormalization()(nn.Conv2D(9, 3, strides=2, padding="same")(x))
    x = nn.Add()([nn.MaxPooling2D(3, 1, "same")(x), nn.AveragePooling2D(2, 1, "same")(x), x])
    x = nn.Flatten()(nn.Conv2D(3, 2)(x))
    return nn.Model(board, [nn.Dense(7, name="policy")(x), nn.Dense(1, "tanh", name="value")(x)])


def test_every_layer_runs_as_in_python(exported, tmp_path, monkeypatch):
    monkeypatch.setattr("azero.export.web.recording._GAMES", (2, 2))
    usual = exported("connect4")[0]
    agent = Agent(usual.game, shaken(every_layer(nn.Input((6, 7, 3)))), usual.config)
    export_web(agent, tmp_path)
    answers = in_node(
        tmp_path,
        "connect4",
        """const player = await loadPlayer(rules);
        return each(sample(8), async (at) => [at.names, await player.evaluate(at.state)]);""",
    )
    for names, answer in answers:
        view = analyze_position(model_player(agent, 0), position_at(agent, names))
        priors = {str(each["move"] + 1): each["prior"] for each in answer["moves"]}
        assert priors == pytest.approx({each.move: each.prior for each in view.moves}, abs=1e-5)
        assert answer["values"] == pytest.approx(view.values, abs=1e-5)


def test_a_layer_that_it_cannot_run_is_refused_by_name():
    board = nn.Input((4,))
    x = nn.Flatten()(nn.Embedding(3, 2, name="kinds")(board))
    network = nn.Model(board, [nn.Dense(2)(x), nn.Dense(1, "tanh")(x)])
    with pytest.raises(azero.InputError, match="'kinds', of the kind Embedding"):
        describe_network(logits_and_value(network))


def test_moves_of_different_classes_stay_apart():
    buy, sell = (make_dataclass(name, ["amount"], frozen=True) for name in ("Buy", "Sell"))
    assert _listed_moves([buy(1), sell(1)])[1] == {"class": "Sell", "amount": 1}
    with pytest.raises(azero.InputError, match='both be "GO"'):
        _listed_moves([Enum("One", "GO").GO, Enum("Other", "GO").GO])


def test_the_command(trained_run, tmp_path, capsys):
    (tmp_path / "mine.txt").write_text("kept")
    assert main(["export", str(trained_run), "--web", str(tmp_path), "--json"]) == 0
    sizes = json.loads(capsys.readouterr().out)["files"]
    assert {path.name for path in tmp_path.iterdir()} == {*sizes, "mine.txt"}
    assert sizes["player.mjs"] + sizes["player.d.mts"] < 40_000
    assert all(f'"{level}"' in (tmp_path / "player.d.mts").read_text() for level in LEVELS)
    assert main(["export", str(trained_run)]) == 2
    assert main(["export", str(trained_run), "--web", str(tmp_path / "mine.txt")]) == 2
    assert "is a file" in capsys.readouterr().err


def test_with_secrets_it_draws_from_the_policy_whatever_the_other_holds(exported):
    agent, folder = exported("kuhn")
    draws = in_node(
        folder,
        "kuhn",
        """const options = [{ level: "full" }, { sims: 500 }, { level: "beginner" }];
        return each(options, (own) => each(["jack", "king"], async (card) => {
            const player = await loadPlayer(rules, { ...own, seed: 1 });
            return each(Array(600), () => player.move({ cards: [card, "queen"], bets: "b" }));
        }));""",
    )
    assert all(one == other for one, other in draws)
    view = analyze_position(model_player(agent, 0), position_at(agent, "jack-queen b"))
    for moves, _ in draws[:2]:
        assert moves.count(view.best) / 600 == pytest.approx(view.moves[0].prior, abs=0.06)
