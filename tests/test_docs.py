import re
import shlex
from pathlib import Path

import azero
from azero import nn
from azero.cli import main
from azero.training.settings.config import TYPES
from azero.training.settings.defaults import FIXED

DOCS = Path(__file__).parents[1] / "docs"


def test_the_code_on_the_framework_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (DOCS / "nn.md").read_text(), re.S)), names)
    assert (names["features"] == names["same"]).all()
    assert (tmp_path / "model.onnx").exists()


def test_the_tutorial_works(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rules, commands, program = re.findall(
        r"```\w+\n(.*?)```", (DOCS / "own-game.md").read_text(), re.S
    )
    Path("trio.py").write_text(rules)
    for line in (
        commands.replace("--minutes 1", "--iterations 2")
        .replace("games 100", "games 4")
        .splitlines()
    ):
        assert main(shlex.split(line)[1:]) == 0
    assert "Warning" not in capsys.readouterr().out
    exec(program, {})
    assert capsys.readouterr().out == "1.0\n"
    Path("trio.py").write_text(rules + '\n    symmetries = ["mirror"]')
    assert main(["check", "trio.py"]) == 1


def test_the_page_on_a_network_of_your_own_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (DOCS / "own-network.md").read_text()
    network, first, program, second = re.findall(r"```\w+\n(.*?)```", page, re.S)
    short = shlex.split("--iterations 1 --workers 1 --set selfplay.games=4 --set rating.share=0")
    Path("my_net.py").write_text(network)
    assert main(shlex.split(first)[1:] + short) == 0
    exec(program, names := {"nn": nn})
    assert main(shlex.split(second)[1:] + short) == 0
    before, after = names["model"].get_weights(), nn.load_model("runs/changed").get_weights()
    assert (before[0] == after[0]).all()
    assert (before[-1] != after[-1]).any()


def test_the_page_for_research_works(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    page = (DOCS / "research.md").read_text()
    short = {
        "train": "--iterations 1 --workers 1 --set selfplay.games=4 --set rating.share=0",
        "arena": "--games 4 --workers 1",
    }
    for file, language, code in re.findall(r"(?:`(\w+\.py)`:\n\n)?```(\w+)\n(.*?)```", page, re.S):
        if file:
            Path(file).write_text(code)
        elif language == "python":
            capsys.readouterr()
            exec(code, {})
            assert capsys.readouterr().out == "4\n"
        else:
            for _, *arguments in map(shlex.split, code.splitlines()):
                assert main(arguments + short[arguments[0]].split()) == 0
    assert "replies_loss" in Path("runs/heads/metrics.jsonl").read_text()


def test_the_code_on_the_export_page_runs(trained_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["export", str(trained_run), "connect4.onnx"]) == 0
    names = {}
    exec(re.findall(r"```python\n(.*?)```", (DOCS / "export.md").read_text(), re.S)[0], names)
    assert names["best"] == names["sample"]["best"]


def test_every_public_name_is_in_the_docs():
    assert [name for name in nn.__all__ if f"`{name}" not in (DOCS / "nn.md").read_text()] == []
    page = (DOCS / "python.md").read_text()
    assert [name for name in azero.__all__ if f"`azero.{name}" not in page] == []


def test_the_documented_defaults_are_the_real_ones():
    text = (DOCS / "configuration.md").read_text()
    found = dict(re.findall(r"^\| `([\w.]+)` \| `?([^|`]*)`? ?\|", text, re.M))
    real = dict.fromkeys(TYPES, "fitted") | {
        key: str(value).lower().removesuffix(".0") or "none" for key, value in FIXED.items()
    }
    real |= {"game": "", "extends": "", "minutes": "2", "workers": "all cores"}
    del real["format_version"]
    assert {key: value.strip() for key, value in found.items()} == real
