import tomllib

import pytest
import tomli_w
from msgspec.structs import replace

import azero
from azero.cli import main
from azero.core.settings import dotted, nested
from azero.errors import InputError
from azero.training.cores import split_cores
from azero.training.settings.config import checked
from azero.training.settings.defaults import GROWING, resolve
from azero.training.settings.facts import GameFacts, Machine, Speed
from azero.training.settings.reading import parse_assignment, presets
from azero.training.settings.request import Request, load_config
from tests.settings import untrained_agent


@pytest.mark.parametrize("name", presets())
def test_every_preset_builds_and_survives_a_round_trip(name):
    config = load_config(name, {"game": "xo7"} if name == "alphazero" else {})
    assert untrained_agent(config).network.count_params() > 0
    assert (
        Request.of(dotted(tomllib.loads(tomli_w.dumps(nested(config.values())))), {}).config()
        == config
    )


def test_a_budget_on_the_command_line_replaces_the_presets():
    assert (load_config("xo7").minutes, load_config("xo(4,4,3)").minutes) == (2, 2)
    config = load_config("xo7", {"iterations": 3})
    assert (config.minutes, config.iterations) == (None, 3)


def test_a_file_saved_on_windows(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(b'\xef\xbb\xbfgame = "xo7"\r\n[search]\r\nsims = 5\r\n')
    config = load_config(path, dict([parse_assignment("search.kind = puct")]))
    assert (config.search.sims, config.search.kind) == (5, "puct")


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("search.sim=4", "Unknown setting 'search.sim'. Did you mean 'search.sims'"),
        ("sims=4", "Unknown setting 'sims'. Did you mean 'rating.sims' or 'search.sims'"),
        ("serch.sims=4", "Did you mean 'search.sims'"),
        ("seed.x=4", "'seed"),
        ("search.sims=-1", "'search.sims' cannot be -1"),
        ("search.sims=0", "'search.sims' cannot be 0"),
        ("search.candidates=1", "'search.candidates' cannot be 1"),
        ("search.sims=many", "'search.sims' cannot be 'many'"),
        ("search=3", "'search' cannot be 3"),
        ("search.kind=gumble", "Did you mean 'gumbel'"),
        ("training.learning_rate=nan", "'training.learning_rate' cannot be nan"),
        ("minutes=0", "'minutes' cannot be 0"),
        ("format_version=2", "format version 2"),
        ("sims", "KEY=VALUE"),
    ],
)
def test_mistakes_are_named(assignment, message):
    with pytest.raises(InputError, match=message):
        load_config("xo7", dict([parse_assignment(assignment)]))


def test_defaults_follow_the_size_of_the_game_unless_they_are_set():
    small, large, flat = map(load_config, ["hex(3)", "hex(19)", "tests.toy_games:Nim"])
    assert (small.network.blocks, small.selfplay.games, small.selfplay.opening) == (3, 512, 7)
    assert (large.network.blocks, large.selfplay.games, large.selfplay.opening) == (5, 4, 24)
    assert large.training.replay_size < small.training.replay_size == 300_000
    assert (flat.network.blocks, flat.network.channels) == (2, 64)
    assert (small.search.sims, small.selfplay.proofs) == (16, 0)
    assert (flat.search.sims, flat.selfplay.proofs) == (24, 8)  # its rules are in Python
    assert load_config("hex(19)", {"selfplay.games": 99}).selfplay.games == 99


@pytest.mark.parametrize(
    "game", ["xo7", "go", "tests.toy_games:Bet", "tests.odd_games:Locks(0.01)"]
)
@pytest.mark.parametrize(
    "base",
    [{}, {"iterations": 900}, {"device": "cuda"}, {"selfplay.games": 0}, {"network.kind": "a.py"}],
    ids=str,
)
@pytest.mark.parametrize(
    "machine", [Machine(1), Machine(2, Speed(2, 9, 0.1)), Machine(16)], ids=str
)
def test_writing_any_one_default_down_changes_no_other_setting(game, base, machine):
    facts, base = GameFacts.of(azero.load_game(game)), {"game": game} | base
    usual = resolve(base, facts, machine)
    for key, value in usual.values().items():
        written = dotted(tomllib.loads(tomli_w.dumps(nested(base | {key: value}))))
        config = resolve(checked(written), facts, machine)
        # A size that is given stays as it is, and the others grow as they would have.
        pinned = {field: None for field, own in GROWING.items() if own == key}
        growth = tuple(replace(stage, **pinned) for stage in usual.growth)
        assert config == replace(usual, growth=growth), key


def test_a_run_from_a_large_model_starts_at_that_models_stage():
    facts = GameFacts.of(azero.load_game("connect4"))
    sizes = {"network.blocks": 6, "network.channels": 48}
    config = resolve({"game": "connect4"}, facts, Machine(2), from_model=sizes)
    assert (config.search.sims, config.training.learning_rate) == (32, 0.005)
    assert [stage.channels for stage in config.growth] == [64]


def test_a_config_may_name_a_game_as_an_earlier_release_did(tmp_path):
    (tmp_path / "old.toml").write_text('game = "openspiel-0.1:tic_tac_toe"')
    assert load_config(tmp_path / "old.toml").game == "openspiel:tic_tac_toe"


def test_the_settings_for_a_gpu_can_be_printed_without_one(capsys):
    assert main(["settings", "xo7", "--device=cuda", "--iterations=1"]) == 0
    assert "training.batch_size = 512" in capsys.readouterr().out


def test_a_command_prints_what_a_run_would_use(tmp_path, capsys):
    flags = ["--iterations=1", "--set=selfplay.games=4", "--set=network.blocks=1", "--workers=1"]
    assert main(["settings", "tictactoe", *flags]) == 0
    text = capsys.readouterr().out
    assert "network.blocks = 1  # given\nnetwork.channels = 16  # fitted" in text
    assert main(["train", "tictactoe", *flags, f"--out={tmp_path}"]) == 0
    stored = dotted(tomllib.loads((tmp_path / "config.toml").read_text()))
    printed = dotted(tomllib.loads(text))
    assert stored.items() <= printed.items()
    machines_own = {"device", "tensorboard", "selfplay.parallel"}
    assert printed.keys() - stored.keys() == machines_own


def sizes(config):
    return config.network.blocks, config.network.channels, config.search.sims


def test_a_run_starts_small_and_grows_in_all_that_is_not_set():
    def course(game="connect4", **overrides):
        config = load_config(game, overrides)
        return [sizes(config.grown(examples)) for examples in (0, 500_000, 10**9)]

    assert course(minutes=1) == course(minutes=600) == [(3, 16, 16), (3, 32, 16), (8, 64, 32)]
    assert course(**{"search.sims": 5}) == [(3, 16, 5), (3, 32, 5), (8, 64, 5)]
    assert course("tests.toy_games:Nim") == [(2, 64, 24), (2, 64, 24), (7, 128, 32)]
    assert course(**{"network.blocks": 2}) == [(2, 16, 16), (2, 32, 16), (2, 64, 32)]
    assert course(growth=[]) == [(3, 16, 16)] * 3
    assert course(**{"selfplay.games": 0, "workers": 2, "minutes": 2}) == [(3, 32, 16)] * 3
    assert load_config("xo7").grown(10**9).training.learning_rate == 0.003
    own_rate = load_config("xo7", {"training.learning_rate": 0.02})
    assert own_rate.grown(10**9).training.learning_rate == 0.02


def test_a_size_that_cannot_grow_follows_the_budget():
    def size(game="connect4", **overrides):
        return sizes(load_config(game, {"workers": 2, "selfplay.games": 0} | overrides))

    by_minutes = [size(minutes=minutes) for minutes in (5, 60, 120, 600)]
    assert by_minutes == [(3, 32, 16), (5, 32, 24), (6, 48, 32), (8, 64, 32)]
    assert size(minutes=75, workers=16) == size(minutes=600)
    assert size("hex(19)", minutes=200) == (5, 32, 16)  # a large board learns less in that time
    assert size(iterations=600, workers=1) == size(iterations=600, workers=4) == (5, 32, 24)
    assert size(iterations=5, minutes=600) == (3, 32, 16)


def test_only_a_timed_run_overlaps_by_default():
    def overlap(game="connect4", **overrides):
        config = load_config(game, {"workers": 2} | overrides)
        cores = split_cores(config, azero.load_game(game), has_cluster=False)
        return config.selfplay.overlap, config.training.reuse_range, cores

    assert overlap() == (0, 2, (2, 2))
    assert overlap("tests.toy_games:Nim") == (1, 1, (1, 2))
    assert overlap(iterations=5) == (0, 1, (2, 2))
    assert overlap(**{"selfplay.overlap": 1}) == (1, 2, (1, 1))
    assert overlap(workers=8) == (1, 2, (4, 4))
    assert overlap("tests.toy_games:Nim", workers=8) == (0, 1, (8, 8))
    assert overlap(workers=8, **{"training.batch_size": 32}) == (1, 2, (2, 6))


def test_the_batch_and_the_games_of_a_timed_run_follow_the_cores():
    def widths(workers, **overrides):
        config = load_config("connect4", {"workers": workers} | overrides)
        return config.training.batch_size, config.selfplay.games

    by_cores = [widths(cores) for cores in (1, 2, 4, 10, 16, 128)]
    assert by_cores == [(128, 512), (128, 512), (128, 1024), (320, 2560), (512, 4096), (1024, 4096)]
    assert widths(16, iterations=5) == widths(1)
    assert widths(16, **{"training.batch_size": 64, "selfplay.games": 9}) == (64, 9)


def test_a_config_extends_a_preset_or_a_file(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/base.toml").write_text('extends = "xo7-classic"\n[training]\nreuse = 7')
    (tmp_path / "top.toml").write_text(
        'extends = "inner/base.toml"\niterations = 3\nsearch.sims = 5'
    )
    config = load_config(tmp_path / "top.toml")
    assert (config.training.reuse, config.training.optimizer, config.search.sims) == (
        7,
        "rmsprop",
        5,
    )
    assert (config.minutes, config.iterations) == (None, 3)
    (tmp_path / "inner/base.toml").write_text('extends = "../top.toml"')
    with pytest.raises(InputError, match="extends itself"):
        load_config(tmp_path / "top.toml")
