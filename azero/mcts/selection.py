"""The selection rules, which decide what search visits and what it concludes.

A rule is a module with these four functions, each for one node of the tree. To add one, name it in
`RULES` and in `SearchSettings.kind`, and give it a branch in each function.
"""

from azero.core.jit import inlined
from azero.game.spec import Floats
from azero.mcts import gumbel, puct
from azero.mcts.tree import BatchedTree, SearchParams

RULES = "gumbel", "puct", "alphazero"
GUMBEL = RULES.index("gumbel")
ALPHAZERO = RULES.index("alphazero")


@inlined
def start(tree: BatchedTree, root: int, params: SearchParams) -> None:
    """Prepare a root that has its priors, and add any exploration noise."""
    if params.rule == GUMBEL:
        gumbel.start(tree, root, params)
    else:
        puct.start(tree, root, params)


@inlined
def choose(tree: BatchedTree, index: int, params: SearchParams) -> int:
    """Return which of the node's unproven edges to follow, or NONE to select no more for now."""
    if params.rule == GUMBEL:
        return gumbel.choose(tree, index, params)
    if params.rule == ALPHAZERO:
        return puct.choose_as_in_the_paper(tree, index, params)
    return puct.choose(tree, index, params)


@inlined
def policy_target(tree: BatchedTree, root: int, params: SearchParams, weights: Floats) -> int:
    """Fill in a weight for each edge of the root, and return the best unproven edge."""
    if params.rule == GUMBEL:
        return gumbel.policy_target(tree, root, params, weights)
    return puct.policy_target(tree, root, params, weights)


@inlined
def explore(
    tree: BatchedTree, root: int, params: SearchParams, policy: Floats, chosen: int
) -> tuple[int, int]:
    """In self-play, return the edge that is best without noise, and the edge to play."""
    if params.rule == GUMBEL:
        return gumbel.explore(tree, root, params, policy, chosen)
    return puct.explore(tree, root, params, policy, chosen)
