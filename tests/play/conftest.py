from contextlib import contextmanager
from importlib import import_module
from threading import Thread

import pytest

from azero.play.catalogue import ModelCatalogue
from azero.play.server import listen, make_server
from azero.play.service import Service
from azero.training.settings.request import load_config
from tests.browsers import launch
from tests.settings import untrained_agent


def untrained(game):
    return untrained_agent(load_config(game, {"network.blocks": 1, "network.channels": 16}))


@contextmanager
def serving(paths, game=None, origin=None):
    server = make_server(Service(ModelCatalogue(paths, game)), "127.0.0.1", origin)
    with listen("127.0.0.1", 0) as socket:
        port, thread = socket.getsockname()[1], Thread(target=server.run, args=[[socket]])
        thread.start()
        try:
            yield port
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serving_untrained(game, folder):
    agent = untrained(game)
    agent.save(path := folder / "fresh.safetensors")
    with serving([path], agent.game) as port:
        yield port


@pytest.fixture(scope="module")
def port(trained_run):
    with serving([trained_run]) as port:
        yield port


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def tab(request):
    """The tests share it, since a new one takes seconds."""
    api = import_module("playwright.sync_api")  # which not every system has
    api.expect.set_options(timeout=120_000)  # a first request may compile
    with api.sync_playwright() as playwright:
        browser = launch(playwright, request.param)
        tab, errors, addresses = browser.new_page(viewport={"width": 390, "height": 800}), [], []
        tab.set_default_timeout(120_000)
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("request", lambda request: addresses.append(request.url))
        yield tab, errors, addresses


@pytest.fixture
def page(tab):
    page, errors, addresses = tab
    page.unroute_all()
    page.goto("about:blank")
    del errors[:], addresses[:]
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert all("Same Origin Policy" in error.message for error in errors)  # Firefox reports those
    assert all(address.startswith("http://127.0.0.1:") for address in addresses)
