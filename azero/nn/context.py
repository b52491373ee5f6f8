"""What a layer is told about the pass that it is part of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from queue import SimpleQueue

from azero.nn.plain import Array, PlainOps


@dataclass(frozen=True)
class Context:
    """A batch may be split into shards, one a thread. Each has a context of its own."""

    training: bool = False
    ops: PlainOps = field(default_factory=PlainOps)
    share: float = 1.0  # this shard's part of the batch
    leader: bool = True  # the one shard that may update a layer's statistics
    total: Callable[[Array], Array] = lambda part: part  # the sum over all shards; waits for them


class Exchange:
    """Lets the shards of one batch add up their parts of a sum."""

    def __init__(self, shards: int) -> None:
        self._inboxes: list[list[SimpleQueue[Array]]] = [
            [SimpleQueue() for _sender in range(shards)] for _receiver in range(shards)
        ]

    def total(self, shard: int, part: Array) -> Array:
        for inbox in self._inboxes:
            inbox[shard].put(part)
        parts = []
        for queue in self._inboxes[shard]:  # in a fixed order, so that all shards round alike
            parts.append(queue.get())
            if isinstance(parts[-1], BaseException):
                raise parts[-1]
        return sum(parts[1:], parts[0])

    def abort(self, error: BaseException) -> None:
        """Raise the error in every shard that waits."""
        for inbox in self._inboxes:
            for queue in inbox:
                queue.put(error)
