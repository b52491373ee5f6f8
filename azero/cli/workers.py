"""The flags that say where the work is done."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from azero.errors import InputError
from azero.game.base import Game
from azero.mcts.batching import searchers
from azero.nn import devices
from azero.parallel.cluster.connection import connect
from azero.parallel.workers import Cluster, Workers


@contextmanager
def cluster_of(options: Namespace) -> Iterator[Cluster | None]:
    """Ray tells of lost nodes on standard output, which is for results."""
    with redirect_stdout(sys.stderr), connect(options.ray) as cluster:
        yield cluster


@contextmanager
def playing_on(options: Namespace, game: Game, cores: int, device: str) -> Iterator[Workers]:
    """Yield the workers for a command that plays games and does not train."""
    if options.ray and device != "cpu":
        raise InputError("A cluster plays on its CPUs. Give --device cpu, or leave out --ray.")
    devices.resolve(device)
    with cluster_of(options) as cluster:
        yield cluster or searchers(cores, device, not game.is_compiled)
