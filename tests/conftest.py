import pytest

import azero
from azero.game.registry import load_game


@pytest.fixture(scope="session")
def tictactoe():
    return load_game("tictactoe")


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """Tic-tac-toe. Tests must not change the folder."""
    return azero.train("tictactoe", out=tmp_path_factory.mktemp("run"), iterations=12, workers=2)
