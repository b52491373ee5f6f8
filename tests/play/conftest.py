from contextlib import contextmanager
from threading import Thread

import pytest

from azero.play.catalogue import ModelCatalogue
from azero.play.server import listen, make_server
from azero.play.service import Service
from azero.training.settings.request import load_config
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
