import errno
import os
import shutil
from itertools import count

import pytest

import azero
from azero.agent.agent import load_agent
from azero.cli import main
from azero.core import files
from azero.training import loop
from azero.training.api import start_run
from azero.training.settings.request import load_config
from azero.training.storage.metrics_log import read_metrics
from tests.training.test_loop import SMALL, metrics, train, weights

GAME, RATED = "xo(5,5,4)", {"rating.share": 1, "rating.sims": 2, "selfplay.games": 40}
SETTINGS = SMALL | RATED | {"iterations": 4, "workers": 1, "search.sims": 4}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def outcome(folder):
    lines = [(line["iteration"], line["loss"], line.get("matches")) for line in metrics(folder)]
    return weights(folder), lines


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return azero.train(GAME, out=tmp_path_factory.mktemp("unbroken"), overrides=SETTINGS)


@pytest.fixture(scope="module")
def _halfway(tmp_path_factory):
    with start_run(GAME, tmp_path_factory.mktemp("halfway"), SETTINGS) as run:
        iterations = loop.learn(run)
        next(iterations), next(iterations)
    return run.folder


@pytest.fixture
def halfway(_halfway, tmp_path):
    return shutil.copytree(_halfway, tmp_path / "run")


def truncate(path):
    path.write_bytes(path.read_bytes()[:-100])


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) * 3 // 4] ^= 1
    path.write_bytes(data)


def fill_the_disk(patch, after):
    """The sync of a file fails, once that many have gone well."""
    syncs, sync = count(), files._sync

    def failing(file):
        if next(syncs) >= after:
            file.truncate(max(0, file.tell() - 10))
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(file)

    patch.setattr(files, "_sync", failing)


@pytest.mark.parametrize(
    ("writes", "name"), list(enumerate(["replay-0", "model-0", "metrics", "iteration-0", "model."]))
)
def test_a_full_disk_is_named_and_loses_nothing(
    unbroken, halfway, monkeypatch, capsys, writes, name
):
    with monkeypatch.context() as patch:
        fill_the_disk(patch, writes)
        assert main(["resume", str(halfway)]) == 1
    message, advice = capsys.readouterr().err.splitlines()[-2:]
    assert f"{os.sep}{name}" in message
    assert message.endswith(": No space left on device.")
    assert advice.endswith(f"resume {halfway}")
    assert not list(halfway.rglob("*.partial"))
    assert outcome(azero.resume(halfway)) == outcome(unbroken)


@pytest.mark.parametrize("writes", range(4))
def test_a_start_that_is_cut_short_can_be_made_again_or_resumed(
    unbroken, tmp_path, monkeypatch, writes
):
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        fill_the_disk(patch, writes)
        azero.train(GAME, out=tmp_path, overrides=SETTINGS)
    (tmp_path / ".config.toml.partial").touch()
    if (tmp_path / "config.toml").exists():
        azero.resume(tmp_path)
    else:
        azero.train(GAME, out=tmp_path, overrides=SETTINGS)
    assert outcome(tmp_path) == outcome(unbroken)
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize("harm", [truncate, flip_a_bit])
@pytest.mark.parametrize("name", ["iteration-000000002", "replay-000000002"])
def test_a_damaged_checkpoint_is_named_and_the_one_before_is_used(
    unbroken, halfway, caplog, name, harm
):
    harm(path := halfway / "checkpoints" / f"{name}.safetensors")
    assert outcome(azero.resume(halfway)) == outcome(unbroken)
    assert f"{path} is damaged" in caplog.text


@pytest.mark.parametrize("harm", [truncate, flip_a_bit, os.remove])
def test_a_damaged_model_is_written_again(unbroken, tmp_path, harm):
    run = shutil.copytree(unbroken, tmp_path / "run")
    harm(run / "model.safetensors")
    with pytest.raises(azero.InputError, match=r"model\.safetensors"):
        load_agent(run)
    assert outcome(azero.resume(run)) == outcome(unbroken)


@pytest.mark.parametrize("name", ["metrics.jsonl", "checkpoints/model-000000002.safetensors"])
def test_damage_to_the_ratings_is_named_and_changes_no_weight(unbroken, halfway, caplog, name):
    flip_a_bit(halfway / name)
    assert weights(azero.resume(halfway)) == weights(unbroken)
    assert str(halfway / name) in caplog.text
    assert "elo" in read_metrics(halfway)[-1]


def test_examples_that_both_checkpoints_need_are_left_out_if_damaged(tmp_path, caplog):
    train(tmp_path, 9, **{"search.sims": 4, "training.window": 0.5})
    parts = sorted(tmp_path.glob("checkpoints/replay-*"))
    flip_a_bit(parts[-2])
    assert len(metrics(azero.resume(tmp_path, iterations=10))) == 10
    assert caplog.text.count(f"{parts[-2]} is damaged") == 1
    assert "without those examples" in caplog.text


def test_with_no_whole_checkpoint_nothing_is_touched(halfway):
    for path in halfway.glob("checkpoints/iteration-*"):
        truncate(path)
    before = contents(halfway)
    with pytest.raises(azero.InputError, match="no checkpoint that can be read"):
        azero.resume(halfway, iterations=9)
    assert contents(halfway) == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("channels = 8", "channels = 9", "does not fit the checkpoints"),
        ("5,4)", "5,3)", r"is for the game xo\(rows=5,cols=5,line=4\), not"),
        ("format_version = 1", "format_version = 2", "config.toml has format version 2"),
    ],
)
def test_a_config_that_no_longer_fits_is_refused(halfway, old, new, message):
    config = halfway / "config.toml"
    config.write_text(config.read_text().replace(old, new))
    before = contents(halfway)
    with pytest.raises(azero.InputError, match=message):
        azero.resume(halfway)
    assert contents(halfway) == before


def test_a_newer_checkpoint_is_refused_and_not_taken_for_damaged(halfway):
    path = halfway / "checkpoints/iteration-000000002.safetensors"
    arrays, header = files.load(path, "checkpoint")
    files.save(path, "checkpoint", arrays, header | {"format_version": 2})
    with pytest.raises(azero.InputError, match=r"000002\.safetensors has format version 2"):
        azero.resume(halfway)


@pytest.mark.parametrize("budget", ["--iterations=2", "--minutes=0.01"])
def test_a_finished_run_stays_as_it_is_until_it_gets_a_larger_budget(tmp_path, budget):
    small = ["--set=selfplay.games=8", "--set=tensorboard=true", "--workers=1"]
    if "minutes" in budget:  # resuming would add a last rating for which there was no time
        small.append("--set=rating.share=0")
    assert main(["train", "tictactoe", "--out", str(tmp_path), budget, *small]) == 0
    before, done = contents(tmp_path), len(metrics(tmp_path))
    azero.resume(tmp_path)
    azero.resume(tmp_path, iterations=1)
    assert contents(tmp_path) == before
    assert len(metrics(azero.resume(tmp_path, iterations=done + 2))) == done + 2
    assert load_config(tmp_path / "config.toml").iterations == done + 2


def test_a_new_run_starts_from_the_network_of_another(unbroken, tmp_path):
    with start_run(GAME, tmp_path / "new", {"seed": 5}, start_from=unbroken) as run:
        assert (run.state.iteration, run.config.network.channels) == (0, 8)
        assert weights(run.folder) == weights(unbroken)
    settings = SETTINGS | {"iterations": 1, "training.learning_rate": 1e-9}
    run = azero.train(GAME, out=tmp_path / "on", overrides=settings, start_from=unbroken)
    ours, theirs = (load_agent(each).network.get_layer("stem").kernel for each in (run, unbroken))
    assert ours.value == pytest.approx(theirs.value, abs=1e-6)
