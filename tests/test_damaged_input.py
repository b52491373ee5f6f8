"""Seeded damage to all that users hand in. Each reader is right, or refuses clearly."""

import io
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import azero
from azero import nn
from azero.agent.agent import load_agent
from azero.arena.scoring import read_labelled
from azero.core import files
from azero.core.settings import nested
from azero.errors import InputError
from azero.training.data.example_files import read_examples
from azero.training.settings.request import load_config
from azero.training.storage.metrics_log import read_metrics

SAMPLES = Path(__file__).parent / "formats" / "1"
WORDS = [*"()=,:@.-/\\\"'[]{}#\n\t\0 09aé²", "1e999", "nan", "9" * 5000, "None", "True", "**", "~"]
GAME = azero.load_game("tictactoe")


def harmed(data, rng):
    data, place = bytearray(data), int(len(data) * rng.random() ** rng.choice([1, 4]))
    place = rng.choice([place, len(data) - 1 - place])  # headers are at one end or the other
    match rng.randrange(5):
        case 0:
            del data[place:]
        case 1:
            data[place : place + 8] = rng.choice([bytes(8), b"\xff" * 8, rng.randbytes(8)])
        case 2:
            del data[place : place + rng.randrange(1, 50)]
        case _:
            data[place] ^= 1 << rng.randrange(8)
    return bytes(data)


def mistyped(text, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        place = rng.randrange(len(text) + 1)
        text = text[:place] + rng.choice(["", *WORDS]) + text[place + rng.randrange(3) :]
    return text


def attempt(read, *arguments):
    try:
        return read(*arguments)
    except InputError as error:
        assert str(error)
        return None


def as_bytes(arrays):
    return [array.tobytes() for array in arrays]


STORED = {
    "run/model.safetensors": lambda path: as_bytes(load_agent(path).network.get_weights()),
    "network.safetensors": lambda path: as_bytes(nn.load_model(path).get_weights()),
    "examples.npz": lambda path: as_bytes(read_examples(path, GAME).arrays().values()),
}


def stored_files(rng, folder):
    for name, read in STORED.items():
        data, right = (SAMPLES / name).read_bytes(), read(SAMPLES / name)
        for _ in range(500):
            (folder / "file").write_bytes(harmed(data, rng))
            assert attempt(read, folder / "file") in (None, right)


def metrics_files(rng, folder):
    data, right = (SAMPLES / "run/metrics.jsonl").read_bytes(), read_metrics(SAMPLES / "run")
    for _ in range(300):
        (folder / "metrics.jsonl").write_bytes(harmed(data, rng))
        assert all(line in right for line in attempt(read_metrics, folder) or [])


def configs(rng, folder):
    texts = (SAMPLES / "run/config.toml").read_text(), 'extends = "tictactoe"\nsearch.sims = 8'
    path = folder / "config.toml"
    for _ in range(600):
        path.write_text(mistyped(rng.choice(texts), rng), "utf-8")
        if config := attempt(load_config, path):
            path.write_text(tomli_w.dumps(nested(config.values())), "utf-8")
            assert load_config(path) == config


def game_specs(rng, _folder):
    specs = "xo(rows=3,cols=3,line=3)", "xo(3,3,3)", "tests.toy_games:Nim", "missing.py:Game(1)"
    for _ in range(600):
        if game := attempt(azero.load_game, mistyped(rng.choice(specs), rng)):
            assert azero.load_game(game.source).spec.name == game.spec.name


def player_specs(rng, _folder):
    specs = "mcts@10", "alphabeta@2", "random", "mcts@5ms", "missing.py:Bot", f"{SAMPLES}/run@3"
    for _ in range(400):
        if player := attempt(azero.load_player, mistyped(rng.choice(specs), rng), GAME):
            assert player.move("a1 b1 a2 a3 b2 c2 c1 c3") == "b3"


def move_lists(rng, folder):
    for _ in range(600):
        text = mistyped("a1 B2 c3 a3", rng)
        if position := attempt(azero.Position, GAME, text):
            assert list(position.moves) == text.lower().replace(",", " ").split()
        (folder / "table").write_text(mistyped("moves,best\na1 b1,a2 b2\n,b2\n", rng), "utf-8")
        if labelled := attempt(read_labelled, folder / "table", GAME):
            pairs = zip(labelled.positions.status.legal, labelled.best, strict=True)
            assert all(legal[move] for legal, moves in pairs for move in moves)


@pytest.mark.skipif(sys.platform != "linux", reason="sets resource limits")
def test_every_reader_under_a_cap_on_memory_and_time(tmp_path):
    command = [sys.executable, "-m", __name__, str(tmp_path)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert (result.returncode, result.stdout) == (0, "done\n"), result.stderr[-3000:]


def npy_header(shape):
    stream = io.BytesIO()
    fields = {"descr": "|u1", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, fields)
    return stream.getvalue()


def test_examples_that_claim_a_huge_size_are_refused_unread(tmp_path):
    header, path = npy_header((10**9, 3, 3, 3)), tmp_path / "huge.npz"
    for claimed, message in [(10_000, "does not fit its size"), (27 * 10**9, "108,000.0 MB, and")]:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("board.npy", header + bytes(10_000))
            archive.filelist[0].file_size = len(header) + claimed
        with pytest.raises(InputError, match=message):
            read_examples(path, GAME)


@pytest.mark.parametrize(
    ("read", "size"),
    [
        (files.read_toml, 10**6),
        (lambda path: read_labelled(path, GAME), 250 * 10**6),
        (lambda path: read_examples(path, GAME), 4 * 10**9),
        (load_agent, 4 * 10**9),
    ],
)
def test_a_file_past_its_limit_is_refused(tmp_path, read, size):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(size + 1)
    with pytest.raises(InputError, match=f"sparse has .* the limit is {size // 10**6:,} MB"):
        read(tmp_path / "sparse")


def test_nothing_in_a_file_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    np.savez(path := tmp_path / "trap.npz", board=np.array([Trap()]), pi=[[1]], v=[0])
    for read in STORED.values():
        with pytest.raises(InputError, match=r"trap\.npz"):
            read(path)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("path", [r"C:\Users\me\game.py", r"games\new.py"])
def test_backslashes_in_a_config_are_explained(tmp_path, path):
    (tmp_path / "a.toml").write_text(f'game = "{path}"')
    with pytest.raises(InputError, match="single quotes"):
        load_config(tmp_path / "a.toml")


if __name__ == "__main__":
    import resource

    if sys.platform == "linux":  # macOS refuses this limit
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CPU, (300, 300))
    for check in (stored_files, metrics_files, configs, game_specs, player_specs, move_lists):
        check(random.Random(int(sys.argv[2]) if sys.argv[2:] else 0), Path(sys.argv[1]))
    print("done")
