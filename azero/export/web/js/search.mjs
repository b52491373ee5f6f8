// azero's tree search, with its MCTS solver and its chance nodes.

import { BEST, CHANCE, OVER, WORST } from "./game.mjs";
import { highest, softmax, total } from "./network.mjs";
import { Gumbel, Puct, isOpen, top, triesOf } from "./selection.mjs";

const DOUBT = 0.5; // a sure result is not given up for a slightly better guess
const LOWEST_LOGIT = -60, MOST_ROLLS = 1000, MOST_FORCED = 16;

const newEdge = (action, prior, more) =>
  ({ action, prior, child: null, visits: 0, inFlight: 0, value: 0, proven: false, ...more });

const newNode = (position, parent, edge) => ({
  position,
  parent,
  edge,
  mover: position.mover,
  depth: parent ? parent.depth + 1 : 0,
  edges: [],
  visits: 0,
  values: position.values,
  estimate: 0, // the network's value for the mover
  proven: false,
  distance: 0, // to the end of the game, once it is proven
  fallback: null, // the child behind its best proven move
});

export class Search {
  constructor(game, network, settings, random) {
    Object.assign(this, { game, network, settings: { ...settings }, random, delays: new Map() });
  }

  /** Yield after each position that it adds. Return the root, and the edge of the best move. */
  *run(position) {
    const { settings } = this, { sims, seconds } = settings, started = performance.now();
    const root = newNode(position, null, null);
    yield* this.expand([root]);
    const rule = new (settings.kind === "gumbel" ? Gumbel : Puct)(root, settings);
    for (let made = 0; ; ) {
      const leaves = [];
      while (leaves.length < rule.leaves && made < settings.sims && !root.proven) {
        const leaf = this.select(root, rule);
        if (!leaf) break;
        leaves.push(leaf);
        made++;
      }
      if (!leaves.length) return { root, best: bestMove(root, rule) };
      yield* this.expand(leaves);
      const spent = seconds ? (performance.now() - started) / (1000 * seconds) : 0;
      settings.sims = Math.min(sims, Math.ceil(made / spent));
    }
  }

  /** Walk down to a move that has not been tried, and return its new node. */
  select(root, rule) {
    for (let node = root; ; ) {
      const edge = node.mover === CHANCE ? nextOutcome(node) : rule.choose(node);
      if (!edge || (edge.child && !edge.visits)) return undefined;
      if (!edge.child) {
        for (let above = node; above.parent; above = above.parent) above.edge.inFlight++;
        return this.addLeaf(node, edge);
      }
      node = edge.child;
    }
  }

  addLeaf(node, edge) {
    const move = node.mover === CHANCE ? "after" : "step";
    edge.inFlight++;
    return (edge.child = newNode(this.game[move](node.position, edge.action), node, edge));
  }

  /** Go on through rolls and forced moves, and evaluate the positions after them. */
  *expand(leaves) {
    const waiting = [];
    for (let depth = 0; leaves.length; depth++) {
      if (depth > MOST_FORCED + MOST_ROLLS) throw new Error("`toPlay` gives CHANCE without end.");
      const further = [];
      for (const node of leaves) {
        if (node.mover === CHANCE) further.push(this.roll(node));
        else if (this.settle(node)) continue;
        else if (depth < MOST_FORCED && this.isForced(node)) further.push(this.follow(node));
        else waiting.push(node);
      }
      yield;
      leaves = further;
    }
    for (const node of waiting) yield this.evaluate(node);
  }

  isForced({ parent, position }) {
    return parent && parent.mover !== CHANCE && this.game.branches(position).size === 1;
  }

  follow(node) {
    const [action] = this.game.branches(node.position).keys();
    node.edges = [newEdge(action, 1, { logit: 0 })];
    node.values = Array(this.game.spec.players).fill(0);
    return this.addLeaf(node, node.edges[0]);
  }

  /** Back up a node whose result the rules give, at once or after one move. */
  settle(node) {
    const { sims, looksAhead } = this.settings, isOver = node.mover === OVER;
    node.wins = !isOver && sims && (looksAhead || !node.parent) && this.game.wins(node.position);
    if (node.wins.size) [node.values, node.distance] = [[...node.wins.values()].at(-1), 1];
    node.proven = isOver || node.wins.size > 0;
    if (node.proven && node.parent) backUp(node);
    return node.proven && node.parent;
  }

  evaluate(node) {
    const { actions, logits, values } = this.game.evaluate(this.network, node.position);
    const temperature = this.settings.sims ? this.settings.temperature : 1, best = highest(logits);
    const priors = softmax(logits.map((own) => Math.max((own - best) / temperature, LOWEST_LOGIT)));
    node.edges = actions.map((action, i) => {
      const proven = node.proven && node.wins.has(action);
      return newEdge(action, priors[i], { logit: Math.log(priors[i]), proven, value: +proven });
    });
    node.estimate = values[node.mover];
    if (!node.proven) node.values = values;
    backUp(node);
  }

  /** Outcomes at one depth share their random delays, so rival moves meet the same luck. */
  roll(node) {
    const delays = this.delays.get(node.depth) ?? this.delays.set(node.depth, []).get(node.depth);
    node.edges = Array.from(this.game.rules.chance(node.position.state), ([outcome, prior], i) =>
      newEdge(outcome, prior, { delay: (delays[i] ??= -Math.log(1 - this.random())) }),
    ).filter(({ prior }) => prior > 0);
    return this.addLeaf(node, nextOutcome(node));
  }
}

const nextOutcome = (node) =>
  top(node.edges.filter(isOpen), (edge) => [-(triesOf(edge) + edge.delay) / edge.prior]);

function backUp(leaf) {
  leaf.visits = 1;
  for (let child = leaf, source = leaf; child.parent; child = child.parent) {
    const { parent, edge } = child;
    parent.visits++, edge.visits++, edge.inFlight--;
    edge.proven = child.proven;
    if (parent.mover === CHANCE) {
      averageOutcomes(parent);
    } else {
      edge.value = child.values[parent.mover];
      if (child.proven && !parent.proven) tryToProve(parent);
    }
    if (parent.proven || parent.mover === CHANCE) {
      source = parent;
    } else {
      const { values } = (source = fallsBack(parent, edge, 0) ? parent.fallback : source);
      parent.values = parent.values.map((own, seat) => own + (values[seat] - own) / parent.visits);
    }
  }
}

function averageOutcomes(node) {
  const seen = node.edges.filter(({ visits }) => visits);
  const mass = total(seen.map(({ prior }) => prior));
  node.values = seen[0].child.values.map(
    (_, seat) => total(seen.map(({ prior, child }) => prior * child.values[seat])) / mass,
  );
  node.proven = !node.edges.some(isOpen);
  if (node.proven) node.distance = highest(seen.map(({ child }) => child.distance));
}

/** Proven moves rank by result, and then by the shortest win or the longest anything else. */
const merit = ({ value, child }) => [value, (child?.distance ?? 0) * (value > 0 ? -1 : 1)];
const bestProven = (node) => top(node.edges.filter(({ proven }) => proven), merit);

function tryToProve(node) {
  const { value, child } = bestProven(node);
  node.fallback = value > WORST ? child : null;
  if (value < BEST && node.edges.some(isOpen)) return;
  Object.assign(node, { proven: true, distance: child.distance + 1, values: child.values });
}

function fallsBack(node, { visits, value, child }, doubt) {
  let guess = (visits ? value : node.estimate) - doubt / Math.sqrt(1 + visits);
  if (doubt && visits && child?.mover === node.mover && !child.proven && child.fallback) {
    guess = Math.max(guess, child.fallback.values[node.mover]); // which is as sure
  }
  return node.fallback && node.fallback.values[node.mover] >= guess;
}

function bestMove(root, rule) {
  if (root.proven) {
    const wanted = String(merit(bestProven(root)));
    const equal = root.edges.filter((edge) => edge.proven && String(merit(edge)) === wanted);
    return top(equal, ({ prior }) => [prior]);
  }
  const best = rule.best(root);
  return fallsBack(root, best, DOUBT) ? root.fallback.edge : best;
}
