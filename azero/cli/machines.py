"""The flags that say where the work is done."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from azero.cluster.connection import connect
from azero.workers import Cluster


@contextmanager
def cluster_of(options: Namespace) -> Iterator[Cluster | None]:
    """Ray tells of lost nodes on standard output, which is for results."""
    with redirect_stdout(sys.stderr), connect(options.ray) as cluster:
        yield cluster
