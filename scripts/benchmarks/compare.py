"""Compares this checkout with a commit or a folder: the weights that one seed gives, and speed.

    scripts/bench compare COMMIT --models runs/connect4

The two run in turn, each in a new process. A ratio is the median over the rounds, and above 1
where this checkout is faster. With --models, it also times `load_player` on the same positions.
"""

import argparse
from pathlib import Path
from statistics import median

from .checkouts import HERE, checkout_of, run_in

GAMES = (
    "connect4",
    str(HERE / "examples" / "connect_four.py"),
    "openspiel:pig(winscore=20)",
    str(HERE / "examples" / "draughts.py"),
)

TRAIN = """
import hashlib, json, sys, tempfile, azero, safetensors.numpy
with tempfile.TemporaryDirectory() as folder:
    run = azero.train(sys.argv[1], out=folder, iterations=3, seed=1, overrides={"rating.share": 0})
    weights = safetensors.numpy.load_file(run / "model.safetensors")
    lines = [json.loads(line) for line in open(run / "metrics.jsonl")]
digest = hashlib.sha256(b"".join(weights[name].tobytes() for name in sorted(weights)))
times = {part: sum(line[part + "_seconds"] for line in lines) for part in ("selfplay", "training")}
print(json.dumps({"weights": digest.hexdigest(), **times}))
"""
MOVES = """
import json, random, sys, time, azero
model = sys.argv[1]
sims, seed = map(int, sys.argv[2:])
other = azero.load_player(model, sims=64)
rng = random.Random(seed)
games = []
for _ in range(4):
    game = [azero.Position(other.game)]
    while (last := game[-1]).result is None:
        is_random = len(game) <= 4 or last.to_play < 0
        game.append(last.play(rng.choice(last.legal) if is_random else other.move(last)))
    games.append([position for position in game[4:] if position.to_play >= 0])
every = [position for game in games for position in game]
one_seat = [position for position in every if position.to_play == 0]
unrelated = rng.sample(every, len(every) // 3)
times = {}
for name, positions in ("one seat", one_seat), ("both seats", every), ("unrelated", unrelated):
    player = azero.load_player(model, sims=sims)
    player.move(every[-1])
    started = time.perf_counter()
    for position in positions:
        player.move(position)
    times[name] = (time.perf_counter() - started) / len(positions)
print(json.dumps(times))
"""


def compare(other: Path, rounds: int, program: str, *arguments: object) -> None:
    pairs = []
    for number in range(rounds):
        order = (HERE, other) if number % 2 else (other, HERE)
        found = {checkout: run_in(checkout, program, *arguments, number) for checkout in order}
        pairs.append((found[HERE], found[other]))
    print(*arguments, end=":\n")
    for key in pairs[0][0]:
        if key == "weights":
            print("  the same weights:", all(ours[key] == theirs[key] for ours, theirs in pairs))
            continue
        ratio = median(theirs[key] / ours[key] for ours, theirs in pairs)
        print(
            f"  {key}: {median(ours[key] for ours, _ in pairs):.4f} s, ratio {ratio:.2f}",
            flush=True,
        )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("other", type=checkout_of)
    parser.add_argument("--games", nargs="*", default=GAMES)
    parser.add_argument("--models", nargs="*", type=Path, default=[])
    parser.add_argument("--sims", nargs="+", type=int, default=[100, 1000])
    parser.add_argument("--rounds", type=int, default=5)


def run(options: argparse.Namespace) -> None:
    for game in options.games:
        compare(options.other, options.rounds, TRAIN, game)
    for model in options.models:
        for sims in options.sims:
            compare(options.other, options.rounds, MOVES, model, sims)
