"""The phases of a simulation, each for the whole forest at once.

The leaves of one round are consecutive nodes, starting at `first`.
"""

import math

from azero.game.base import BEST_RESULT, CHANCE, OVER, Floats, Integers, Mask
from azero.jit import inlined, kernel
from azero.search import chance, gumbel, puct, solver
from azero.search.forest import NONE, Forest, Policy, Record, edges_of
from azero.seeds import derive

PARENT, ACTION, PLIES, SEED = range(4)  # the rows of the table of leaves

_LOWEST_LOGIT = -60.0  # below the best: its prior stays above zero in float32


@kernel
def select(forest: Forest, policy: Policy, first: int, leaves: Integers) -> int:
    """Walk down each tree to moves not tried before. Returns the number of new leaves."""
    count = 0
    for root in range(len(forest.trees)):
        tree, limit = forest.trees[root], count + policy.leaves
        while count < limit and tree.simulations < policy.sims and not forest.nodes[root].proven:
            parent, index = _descend(forest, policy, root)
            if index == NONE:
                break
            tree.simulations += 1
            leaf = _add_leaf(forest, parent, index, first, count, leaves)
            leaves[SEED, count] = derive(tree.seed, -1 - tree.simulations)
            count += 1
            while leaf.parent != NONE:
                forest.edges[leaf.edge].in_flight += 1
                leaf = forest.nodes[leaf.parent]
    return count


@kernel
def roll(
    forest: Forest, first: int, used_edges: int, nodes: Integers, chances: Floats, leaves: Integers
) -> int:
    """Give new chance nodes their edges, and one leaf each. Returns the edges now in use."""
    for row in range(len(nodes)):
        chance.add_outcomes(forest, nodes[row], used_edges, chances[row])
        edges = edges_of(forest, forest.nodes[nodes[row]])
        choice = chance.choose(edges)
        edges[choice].in_flight = 1
        _add_leaf(forest, nodes[row], used_edges + choice, first, row, leaves)
        used_edges += len(edges)
    return used_edges


@inlined
def _add_leaf(
    forest: Forest, parent: int, edge: int, first: int, row: int, leaves: Integers
) -> Record:
    above, leaf = forest.nodes[parent], forest.nodes[first + row]
    forest.edges[edge].child = first + row
    leaf.tree, leaf.parent, leaf.edge, leaf.visits = above.tree, parent, edge, 0
    leaf.plies = above.plies + (above.mover != CHANCE)
    leaves[PARENT, row], leaves[ACTION, row] = parent, forest.edges[edge].action
    leaves[PLIES, row] = leaf.plies
    return leaf


@inlined
def _descend(forest: Forest, policy: Policy, root: int) -> tuple[int, int]:
    """The node and the edge at which the searched, unproven part of the tree ends.

    The edge is NONE if the tree must wait for leaves in flight.
    """
    index = root
    while True:
        node = forest.nodes[index]
        edges = edges_of(forest, node)
        if node.mover == CHANCE:
            choice = chance.choose(edges)
        elif not policy.gumbel:
            choice = puct.choose(forest.values[index, node.mover], edges, policy)
        elif index == root:
            choice = gumbel.choose_at_root(forest.trees[root], node, edges, policy)
        else:
            choice = gumbel.choose_below_root(node, edges, policy)
        if choice == NONE or (edges[choice].in_flight and not edges[choice].visits):
            return index, NONE
        edge = edges[choice]
        if not edge.visits:
            return index, node.first_edge + choice
        index = edge.child


@kernel
def expand(
    forest: Forest,
    first: int,
    used_edges: int,
    max_moves: int,
    to_play: Integers,
    legal: Mask,
    returns: Floats,
    wins: Mask,
    win_returns: Floats,
    unsettled: Integers,
) -> tuple[int, int]:
    """Give the leaves their edges, and back up those that the rules settle.

    Lists the others in `unsettled`, but for chance nodes. Returns their number, and the
    edges now in use.
    """
    count = 0
    for row in range(len(to_play)):
        node = forest.nodes[first + row]
        if to_play[row] == CHANCE:
            node.mover, node.proven, node.distance = CHANCE, False, 0
            continue
        over = to_play[row] == OVER or node.plies >= max_moves
        won = not over and win_returns[row, to_play[row]] >= BEST_RESULT
        node.mover, node.proven, node.distance = to_play[row], over or won, won
        for seat in range(returns.shape[1]):
            forest.values[first + row, seat] = win_returns[row, seat] if won else returns[row, seat]
        node.first_edge, node.edge_count, node.fallback = used_edges, 0, NONE
        if node.proven and node.parent != NONE:
            _back_up(forest, first + row)
            continue
        for action in range(legal.shape[1]):
            if legal[row, action]:
                edge = forest.edges[used_edges]
                edge.action, edge.child, edge.visits, edge.in_flight = action, NONE, 0, 0
                edge.proven = won and wins[row, action]
                edge.value = BEST_RESULT if edge.proven else 0.0
                used_edges += 1
        node.edge_count = used_edges - node.first_edge
        unsettled[count] = row
        count += 1
    return count, used_edges


@kernel
def learn(
    forest: Forest, policy: Policy, first: int, rows: Integers, logits: Floats, values: Floats
) -> bool:
    """Take in the evaluator's answers and back them up. False if one of them is not finite."""
    for i in range(len(rows)):
        index = first + rows[i]
        node = forest.nodes[index]
        node.estimate = values[i, node.mover]
        if not _set_priors(forest, node, logits[i]) or not math.isfinite(node.estimate):
            return False
        if not node.proven:
            for seat in range(values.shape[1]):
                forest.values[index, seat] = values[i, seat]
        _back_up(forest, index)
        if node.parent == NONE and policy.gumbel:
            gumbel.start(forest.trees[index], edges_of(forest, node), policy)
        elif node.parent == NONE:
            puct.start(forest.trees[index], edges_of(forest, node), policy)
    return True


@inlined
def _set_priors(forest: Forest, node: Record, logits: Floats) -> bool:
    """Softmax over the legal moves alone."""
    edges, top, total = edges_of(forest, node), -math.inf, 0.0
    for edge in edges:
        if not math.isfinite(logits[edge.action]):
            return False
        top = max(top, logits[edge.action])
    for edge in edges:
        edge.logit = max(logits[edge.action] - top, _LOWEST_LOGIT)
        edge.prior = math.exp(edge.logit)
        total += edge.prior
    share, shift = 1 / total, math.log(total)
    for edge in edges:
        edge.logit, edge.prior = edge.logit - shift, edge.prior * share
    return True


@inlined
def _back_up(forest: Forest, leaf: int) -> None:
    values, index, child = forest.values, leaf, forest.nodes[leaf]
    child.visits, source = 1, leaf
    while child.parent != NONE:
        above, edge = child.parent, forest.edges[child.edge]
        parent = forest.nodes[above]
        parent.visits += 1
        edge.visits, edge.in_flight = edge.visits + 1, edge.in_flight - 1
        edge.proven = child.proven
        if parent.mover == CHANCE:
            chance.average(forest, above)
        else:
            edge.value = values[index, parent.mover]
            if child.proven and not parent.proven:
                solver.try_to_prove(forest, above)
        if parent.proven or parent.mover == CHANCE:
            source = above
        else:
            source = parent.fallback if solver.falls_back(forest, parent, edge, 0.0) else source
            for seat in range(values.shape[1]):
                values[above, seat] += (values[source, seat] - values[above, seat]) / parent.visits
        index, child = above, parent
