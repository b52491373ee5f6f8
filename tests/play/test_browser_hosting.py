"""Pages that users host themselves: one with an exported model, and one that calls the API."""

import shutil
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from playwright.sync_api import expect

from azero.export.web.folder import export_web
from tests.path_games import EXAMPLES
from tests.play.conftest import serving, untrained


@contextmanager
def hosting(folder):
    class LikeNginx(SimpleHTTPRequestHandler):
        extensions_map = {".mjs": "application/octet-stream"}  # noqa: RUF012

    handler = partial(LikeNginx, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_the_static_example_plays_a_game_and_never_blocks(page, tmp_path):
    shutil.copytree(EXAMPLES / "web", tmp_path, dirs_exist_ok=True)
    export_web(untrained("connect4"), tmp_path / "model")
    with hosting(tmp_path) as origin:
        page.goto(origin)
        status, turns = page.locator("#status"), 0
        expect(status).to_have_text("Your move.")
        while status.inner_text() == "Your move.":
            page.locator("#board button:enabled").first.click()
            expect(status).not_to_have_text("Thinking...")
            turns += 1
        assert status.inner_text() == "You lost."  # by always taking the leftmost column
        assert page.locator("[data-seat='1']").count() == turns
        # A search that would take minutes ends only if the page gets a turn to stop it.
        assert "TimeoutError" in page.evaluate(
            """async () => {
                const { rules } = await import("./connect-four.js");
                const { checkRules, loadPlayer } = await import("./model/player.js");
                await checkRules(rules);
                const player = await loadPlayer(rules, { sims: 100000 });
                const signal = AbortSignal.timeout(100);
                return player.move(rules.start(), { signal }).catch((error) => error.name);
            }"""
        )


def test_only_a_page_from_the_allowed_origin_can_call_the_api(page, trained_run, tmp_path):
    call = """(port) => fetch(`http://127.0.0.1:${port}/api/move`, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ moves: ["a1"] }),
    }).then((response) => response.json(), () => "blocked")"""
    with (
        hosting(tmp_path) as ours,
        hosting(tmp_path) as other,
        serving([trained_run], origin=ours) as allowing,
        serving([trained_run]) as closed,
    ):
        page.goto(ours)
        assert page.evaluate(call, allowing) == {"move": "b2"}
        assert page.evaluate(call, closed) == "blocked"
        page.goto(other)
        assert page.evaluate(call, allowing) == "blocked"
