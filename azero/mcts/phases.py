"""The phases of a simulation, each for all trees at once: select, expand and backup.

The leaves of one round are consecutive nodes, starting at `first`.
"""

import math

from azero.core.jit import inlined, kernel
from azero.core.seeds import derive, uniform
from azero.game.scales import to_value
from azero.game.spec import BEST_RESULT, CHANCE, OVER, Floats, Integers
from azero.mcts import chance, selection, solver
from azero.mcts.tree import NONE, BatchedTree, Findings, Record, SearchParams, edges_of

PARENT, ACTION, PLIES, SEED = range(4)  # the rows of the table of leaves
SETTLED, EVALUATED, EXTENDED = range(3)  # where a new node gets its value: rules, evaluator, child
EXTRA = 16  # further leaves that a single game has in flight, as its tree grows
_SIMS_AN_EXTRA = 48

_DECIDED = 0.7  # the value from which the length of a game counts
_MOST_SAVING = 0.4
_SURE = 0.9
_SKIP_DRAW = -(2**40)  # an index that no other random number of a search has
_LOWEST_LOGIT = -60.0  # below the best: its prior stays above zero in float32


@kernel
def select(tree: BatchedTree, params: SearchParams, first: int, leaves: Integers) -> int:
    """Walk down each tree to moves not tried before, and return the number of new leaves."""
    count = 0
    for index in range(len(tree.roots)):
        root = tree.roots[index]
        limit = (
            count
            + params.leaves
            + params.single_game * min(root.simulations // _SIMS_AN_EXTRA, EXTRA)
        )
        if not root.is_started:
            root.is_started = True
            root.is_skipped = _skips(root, tree.nodes[index], params)
            selection.start(tree, index, params)
        if root.is_skipped:
            continue
        while count < limit and root.simulations < params.sims and not tree.nodes[index].proven:
            parent, edge = _descend(tree, params, index)
            if edge == NONE:
                break
            root.simulations += 1
            child = tree.edges[edge].child
            if child == NONE:
                _set_off(tree, _add_leaf(tree, parent, edge, first, count, leaves))
                leaves[SEED, count] = derive(root.seed, -1 - root.simulations)
                count += 1
            elif tree.nodes[child].visits > tree.edges[edge].visits:  # made by the last search
                tree.edges[edge].visits += 1
            else:  # without the solver, the end of a game is visited again and again
                _set_off(tree, tree.nodes[child])
                _back_up(tree, params, child)
    return count


@inlined
def _skips(root: Record, node: Record, params: SearchParams) -> bool:
    """Where the result is all but sure, search has little to teach."""
    is_sure = abs(node.estimate) > _SURE and not node.proven
    return bool(is_sure and uniform(root.seed, _SKIP_DRAW) < params.skipped_share)


@inlined
def _set_off(tree: BatchedTree, node: Record) -> None:
    """Count a visit as in flight, all the way from the root."""
    while node.parent != NONE:
        tree.edges[node.edge].in_flight += 1
        node = tree.nodes[node.parent]


@kernel
def add_outcomes(tree: BatchedTree, used_edges: int, nodes: Integers, chances: Floats) -> int:
    """Give new chance nodes their edges. Return the edges now in use."""
    for row in range(len(nodes)):
        chance.add_outcomes(tree, nodes[row], used_edges, chances[row])
        used_edges += tree.nodes[nodes[row]].edge_count
    return used_edges


@kernel
def extend(tree: BatchedTree, first: int, nodes: Integers, leaves: Integers) -> None:
    """Give each of these new nodes a leaf: after a roll of chance, or after its only move."""
    for row in range(len(nodes)):
        node = tree.nodes[nodes[row]]
        edges = edges_of(tree, node)
        choice = chance.choose(edges) if node.mover == CHANCE else 0
        edges[choice].in_flight = 1
        _add_leaf(tree, nodes[row], node.first_edge + choice, first, row, leaves)


@inlined
def _add_leaf(
    tree: BatchedTree, parent: int, edge: int, first: int, row: int, leaves: Integers
) -> Record:
    above = tree.nodes[parent]
    leaf = tree.nodes[first + row]
    tree.edges[edge].child = first + row
    leaf.root = above.root
    leaf.parent = parent
    leaf.edge = edge
    leaf.visits = 0
    leaf.plies = above.plies + (above.mover != CHANCE)
    leaves[PARENT, row] = parent
    leaves[ACTION, row] = tree.edges[edge].action
    leaves[PLIES, row] = leaf.plies
    return leaf


@inlined
def _descend(tree: BatchedTree, params: SearchParams, root: int) -> tuple[int, int]:
    """Return the node and the edge at which a simulation leaves the tree, or NONE for the edge."""
    index = root
    while True:
        node = tree.nodes[index]
        if node.mover == CHANCE:
            choice = chance.choose(edges_of(tree, node))
        else:
            choice = selection.choose(tree, index, params)
        if choice == NONE:
            return index, NONE
        edge = tree.edges[node.first_edge + choice]
        if edge.child == NONE or tree.nodes[edge.child].visits > edge.visits:
            return index, node.first_edge + choice
        if not edge.visits:  # its child waits for the evaluator
            return index, NONE
        if tree.nodes[edge.child].proven:
            return index, node.first_edge + choice
        index = edge.child


@kernel
def expand(
    tree: BatchedTree,
    params: SearchParams,
    first: int,
    used_edges: int,
    found: Findings,
    depth: int,
    fates: Integers,
) -> int:
    """Give the leaves their edges and `fates`, and back up those that the rules settle.

    `depth` counts the extensions that have led to them. Return the edges now in use.
    """
    for row in range(len(fates)):
        node = tree.nodes[first + row]
        node.length = 0.0
        mover = found.to_play[row]
        if mover == CHANCE:
            node.mover = CHANCE
            node.proven = False
            node.distance = 0
            fates[row] = EXTENDED
            continue
        is_cut_off = mover != OVER and found.moves_made[row] >= params.max_moves
        over = mover == OVER or is_cut_off
        won = not over and found.win_returns[row, mover] >= BEST_RESULT
        node.mover = mover
        node.proven = over or won
        node.distance = won
        for seat in range(tree.values.shape[1]):
            result = found.win_returns[row, seat] if won else found.returns[row, seat]
            result = params.at_limit if is_cut_off else result
            value = to_value(params.result_centre, params.result_factor, result)
            tree.values[first + row, seat] = value
        node.first_edge = used_edges
        node.edge_count = 0
        node.fallback = NONE
        if node.proven and node.parent != NONE:
            _back_up(tree, params, first + row)
            fates[row] = SETTLED
            continue
        for action in range(found.legal.shape[1]):
            if found.legal[row, action]:
                edge = tree.edges[used_edges]
                edge.action = action
                edge.child = NONE
                edge.visits = 0
                edge.in_flight = 0
                edge.proven = won and found.wins[row, action]
                edge.value = BEST_RESULT if edge.proven else 0.0
                used_edges += 1
        node.edge_count = used_edges - node.first_edge
        fates[row] = EVALUATED
        if depth < params.forced_moves and _is_forced(tree, node):
            fates[row] = EXTENDED
            node.estimate = 0.0
            tree.edges[node.first_edge].logit = 0.0
            tree.edges[node.first_edge].prior = 1.0
    return used_edges


@inlined
def _is_forced(tree: BatchedTree, node: Record) -> bool:
    """A move after a roll does not count, or a run of rolls would stand in for the evaluator."""
    if node.edge_count != 1 or node.parent == NONE:
        return False
    return bool(tree.nodes[node.parent].mover != CHANCE)


@kernel
def backup(
    tree: BatchedTree, params: SearchParams, nodes: Integers, logits: Floats, values: Floats
) -> bool:
    """Store the evaluator's priors and back up its values. Return whether all were finite."""
    for i in range(len(nodes)):
        index = nodes[i]
        node = tree.nodes[index]
        node.estimate = values[i, node.mover]
        node.length = values[i, -1]
        has_priors = _set_priors(tree, node, logits[i], 1 / params.temperature)
        if not (has_priors and math.isfinite(node.estimate)):
            return False
        if not node.proven:
            for seat in range(tree.values.shape[1]):
                tree.values[index, seat] = values[i, seat]
        _back_up(tree, params, index)
    return True


@inlined
def _set_priors(tree: BatchedTree, node: Record, logits: Floats, sharpness: float) -> bool:
    """Take the softmax over the legal moves alone."""
    edges = edges_of(tree, node)
    top = -math.inf
    total = 0.0
    for edge in edges:
        if not math.isfinite(logits[edge.action]):
            return False
        top = max(top, logits[edge.action])
    for edge in edges:
        edge.logit = max((logits[edge.action] - top) * sharpness, _LOWEST_LOGIT)
        edge.prior = math.exp(edge.logit)
        total += edge.prior
    share = 1 / total
    shift = math.log(total)
    for edge in edges:
        edge.logit -= shift
        edge.prior = edge.prior * share
    return True


@inlined
def _bonus(params: SearchParams, edge: Record, saving: float) -> float:
    """Values alone are all alike in a won position, so the winner might never make progress."""
    if edge.proven or not params.haste or abs(edge.value) <= _DECIDED:
        return 0.0
    certainty = math.copysign(abs(edge.value) - _DECIDED, edge.value) / (1 - _DECIDED)
    return params.haste * certainty * min(max(saving, -_MOST_SAVING), _MOST_SAVING)


@inlined
def _back_up(tree: BatchedTree, params: SearchParams, leaf: int) -> None:
    values = tree.values
    index = leaf
    child = tree.nodes[leaf]
    child.visits += 1
    source = leaf
    while child.parent != NONE:
        above = child.parent
        edge = tree.edges[child.edge]
        parent = tree.nodes[above]
        if not parent.visits:  # a roll or a forced move, which no evaluator sees
            parent.length = child.length
        parent.visits += 1
        edge.visits += 1
        edge.in_flight -= 1
        edge.proven = child.proven and params.solver
        if parent.mover == CHANCE:
            chance.average(tree, above)
        else:
            edge.value = values[index, parent.mover]
            edge.bonus = _bonus(params, edge, parent.length - child.length)
            if edge.proven and not parent.proven:
                solver.try_to_prove(tree, above)
        if parent.proven or parent.mover == CHANCE:
            source = above
        else:
            source = parent.fallback if solver.falls_back(tree, parent, edge, 0.0) else source
            for seat in range(values.shape[1]):
                values[above, seat] += (values[source, seat] - values[above, seat]) / parent.visits
        index = above
        child = parent
