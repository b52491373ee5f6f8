import os
import re
import shutil
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from azero.cli import main
from azero.training.api import start_run
from azero.training.evaluation.opening import opening_of
from azero.training.loop import learn
from azero.training.storage.metrics_log import MetricsLog, read_metrics
from tests.browsers import BROWSER
from tests.play.conftest import untrained
from tests.training.test_loop import SMALL


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += f" {data}"


@pytest.fixture
def report(tmp_path):
    def write(*runs):
        assert main(["report", *map(str, runs), "--out", str(tmp_path / "page.html")]) == 0
        return Page(tmp_path / "page.html")

    return write


@pytest.mark.skipif(sys.platform == "win32", reason="no folder there can be named <script>")
def test_a_page_needs_nothing_else_and_names_stay_text(report, trained_run, tmp_path):
    runs = [shutil.copytree(trained_run, tmp_path / name) for name in ("<script>", "=1+1 $x$ BODY")]
    config = runs[1] / "config.toml"
    config.write_text(config.read_text().replace('positions = ""', 'positions = "<img src=x>"'))
    page = report(*runs)
    assert {"script", "img", "link"}.isdisjoint(page.tags)
    assert all(link.startswith("#") for link in page.links)
    assert page.tags.count("svg") == 2 + 9 + 2
    differing = page.text.split("Settings that differ")[1].split("Other settings")[0]
    assert differing.split() == [
        "run",
        "rating.positions",
        "<script>",
        "=1+1",
        "$x$",
        "BODY",
        "<img",
        "src=x>",
    ]
    assert "Elo above mcts@100" in page.text


def test_a_run_in_progress_is_read_and_left_alone(report, trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    metrics = run / "metrics.jsonl"
    metrics.write_bytes(half := metrics.read_bytes()[:-50])
    assert "Healthy" in report(run).text
    assert metrics.read_bytes() == half


@pytest.mark.parametrize("game", ["connect4", "xo7-slide", "othello6", "tests.toy_games:Bet"])
def test_a_run_that_has_only_just_started(report, tmp_path, game):
    with start_run(game, tmp_path / "run", {}) as run:
        page = report(run.folder)
    assert "No rating matches" in page.text
    assert page.tags.count("svg") == 1


def test_without_matplotlib_the_install_command_is_given(
    monkeypatch, trained_run, tmp_path, capsys
):
    monkeypatch.delitem(sys.modules, "azero.experiments.plots", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["report", str(trained_run), "--out", str(tmp_path / "page.html")]) == 2
    assert "pip install '.[plot]'" in capsys.readouterr().err


def test_runs_are_found_at_any_depth_with_short_names_and_their_own_colours(
    report, trained_run, tmp_path
):
    # Only Linux allows a name that is not Unicode.
    odd, shown = (os.fsdecode(b"caf\xe9"), "caf?") if sys.platform == "linux" else ("caf", "caf")
    for path in ["a/same", "b/same", odd, *(f"sweep/seed{n}" for n in range(8))]:
        shutil.copytree(trained_run, tmp_path / "runs" / path)
    report(tmp_path / "runs")
    legend = re.search('<ul class="legend">.*?</ul>', (tmp_path / "page.html").read_text("utf-8"))[
        0
    ]
    colours, names = zip(*re.findall(r'background:(#\w+)"></span>(.*?)</li>', legend), strict=True)
    assert names == (f"a{os.sep}same", f"b{os.sep}same", shown, *(f"seed{n}" for n in range(8)))
    assert len(set(colours)) == 11
    assert "azero: a, b " in report(tmp_path / "runs/a/same", tmp_path / "runs/b/same").text


def test_a_rating_that_is_not_the_last_models_says_so(report, tmp_path):
    with start_run("tictactoe", tmp_path / "run", SMALL | {"iterations": 10}) as run:
        iterations = learn(run)
        while "elo" not in (line := next(iterations)):
            pass
        assert "at iteration" not in report(run.folder).text
        assert "elo" not in next(iterations)
    assert f"at iteration {line['iteration']}" in report(run.folder).text


@pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")
def test_the_page_can_be_read_on_a_phone(report, trained_run, tmp_path):
    report(shutil.copytree(trained_run, tmp_path / ("a-long-name-" * 4)))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.set_content((tmp_path / "page.html").read_text("utf-8"))
        elo = page.get_by_text("Elo (95% interval)").bounding_box()
        assert elo["x"] + elo["width"] <= 390
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        ticks = page.locator("svg [id^=xtick] text:visible").all()
        assert min(tick.bounding_box()["height"] for tick in ticks) >= 10


def test_time_shares_add_up_and_each_elo_names_its_anchor(report, trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    log = MetricsLog(run, tensorboard=False)
    log.amend(read_metrics(run)[-1] | {"rating_seconds": 500.0})
    row = report(run).text.split("Runs")[1].split("Rating")[0]
    assert "against mcts@100" in row
    assert 98 <= sum(map(int, re.findall(r"(\d+)%(?! interval)", row))) <= 101


@pytest.mark.parametrize("game", ["connect4", "xo7-slide", "go(5)", "tests.path_games:Runs"])
def test_the_move_in_an_openings_caption_is_the_highest_in_its_chart(game):
    agent, rng = untrained(game), np.random.default_rng(0)
    weights = agent.network.get_weights()
    agent.network.set_weights([own + 0.1 * rng.random(own.shape) for own in weights])
    opening = opening_of(agent)
    named, prior = next(iter(opening.priors.items()))
    assert prior == max(opening.priors.values())
    if board := opening.board:
        row, column = np.unravel_index(np.argmax(board.priors), np.shape(board.priors))
        assert board.columns[column] + board.rows[row] == named
