// The user's rules as search sees them. An action is the number of a move, or of one part of a
// path. A value is a result on the network's scale, from -1 to 1.

import { range } from "./network.mjs";

export const CHANCE = -2;
export const OVER = -1, BEST = 1, WORST = -1;

const LINEAR = 0.8; // beyond it, magnified results bend
const [FIRST_CELL, LAST_CELL, ALL_CELLS, NEXT_CELLS, PART_COUNT, FIRST_WORD] = range(6);

/** Return a text that is the same for equal moves or outcomes. */
export const keyOf = (value) =>
  JSON.stringify(value ?? null, (_, item) => {
    if (ArrayBuffer.isView(item)) return [...item];
    const isRecord = item && typeof item === "object" && !Array.isArray(item);
    return isRecord ? Object.fromEntries(Object.entries(item).sort()) : item;
  });

export class Game {
  constructor(rules, spec) {
    for (const method of ["start", "toPlay", "legal", "play", "result", "observe"]) {
      if (typeof rules?.[method] !== "function") throw new Error(`The rules lack \`${method}\`.`);
    }
    if (spec.hasChance && !rules.chance) throw new Error("The rules lack `chance`.");
    Object.assign(this, { rules, spec, end: spec.actions - 1 });
    this.listed = spec.moves && new Map(spec.moves.map((move, action) => [keyOf(move), action]));
  }

  /** Return the position at a state, after that many moves. */
  at(state, made) {
    const { players, maxMoves } = this.spec, result = this.rules.result(state);
    const position = { state, made, parts: [], branches: null, mover: OVER, values: null };
    if (result) return { ...position, values: Array.from(result, (own) => this.toValue(own)) };
    const mover = this.rules.toPlay(state);
    if (mover !== CHANCE && !(Number.isInteger(mover) && mover >= 0 && mover < players)) {
      throw new Error(`\`toPlay\` gives ${mover}, which is neither a seat nor CHANCE.`);
    }
    if (mover === CHANCE || made < maxMoves) return { ...position, mover };
    return { ...position, values: Array(players).fill(this.magnified(this.spec.limitResult)) };
  }

  /** Return the legal moves by their next action, in the order of the actions. */
  branches(position) {
    if (position.branches) return position.branches;
    const moves = Array.from(this.rules.legal(position.state), (move) => ({
      move,
      actions: this.actionsOf(move),
    }));
    if (!moves.length) throw new Error("`legal` gives no move, though the game has no result.");
    return (position.branches = this.grouped(moves, 0));
  }

  grouped(moves, depth) {
    const groups = new Map();
    for (const each of moves) {
      const action = each.actions[depth] ?? this.end;
      (groups.get(action) ?? groups.set(action, []).get(action)).push(each);
    }
    return new Map([...groups].sort(([a], [b]) => a - b));
  }

  actionsOf(move) {
    const { paths, actions: count } = this.spec;
    const actions = paths ? this.partsOf(move) : [this.listed ? this.listed.get(keyOf(move)) : move];
    const isKnown = (action) => Number.isInteger(action) && action >= 0 && action < count;
    if (actions.length && actions.every(isKnown)) return actions;
    throw new Error(`\`legal\` gives ${keyOf(move)}, which is not a move of ${this.spec.name}.`);
  }

  partsOf(move) {
    const { rows, columns, words, areNumbers } = this.spec.paths, cells = rows * columns;
    if (areNumbers) {
      const start = Math.floor(move / cells), to = move % cells;
      if (start >= cells) return [move - cells * cells + cells, this.end];
      return [start, start === to ? this.end : to];
    }
    return (Array.isArray(move) ? move : []).map((part) => {
      if (words.includes(part)) return cells + words.indexOf(part);
      const [row, column] = Array.isArray(part) ? part : [];
      return row < rows && column >= 0 && column < columns ? row * columns + column : -1;
    });
  }

  /** Return the position after an action. If that ends a move, the position has it as `last`. */
  step(position, action) {
    const moves = this.branches(position).get(action), parts = [...position.parts, action];
    while (moves.length > 1 && parts.at(-1) !== this.end) {
      const branches = this.grouped(moves, parts.length);
      if (branches.size > 1) return { ...position, parts, branches };
      parts.push(...branches.keys());
    }
    return this.after(position, moves[0].move);
  }

  after({ state, made, mover }, last) {
    return { ...this.at(this.rules.play(state, last), made + (mover !== CHANCE)), last };
  }

  /** Return the actions that end the game with the mover's best result, each with its values. */
  wins(position) {
    const { finalMoves } = this.spec, wins = new Map();
    for (const action of this.branches(position).keys()) {
      const mayWin = !finalMoves.length || finalMoves.includes(action);
      const values = mayWin && this.step(position, action).values;
      if (values && values[position.mover] >= BEST) wins.set(action, values);
    }
    return wins;
  }

  /** Return a logit for each legal action, and a value for each seat. */
  evaluate(network, position) {
    const { players, views } = this.spec, { mover } = position, view = views?.[mover];
    const [logits, own] = network(this.observe(position, view));
    const actions = [...this.branches(position).keys()];
    return {
      actions,
      logits: actions.map((action) => logits[view ? view.actions[action] : action]),
      values: range(players).map((seat) => own[(seat - mover + players) % players] ?? -own[0]),
    };
  }

  observe(position, view) {
    const { cells, planes, ownPlanes, paths } = this.spec;
    const seen = this.rules.observe(position.state), board = new Float32Array(cells * planes);
    if (seen?.length !== cells * ownPlanes) {
      throw new Error(`\`observe\` must give a flat array of ${cells * ownPlanes} numbers.`);
    }
    for (let cell = 0; cell < cells; cell++) {
      const real = view ? view.cells[cell] : cell, first = cell * planes;
      for (let i = 0; i < ownPlanes; i++) board[first + i] = seen[real * ownPlanes + i];
      if (paths) this.showParts(position, real, board.subarray(first + ownPlanes));
    }
    if (board.every(Number.isFinite)) return board;
    throw new Error("`observe` gives something that is not a finite number.");
  }

  /** Fill in the planes that tell one cell about the move that is under way. */
  showParts(position, cell, added) {
    const { cells } = this.spec, { parts } = position, path = parts.filter((part) => part < cells);
    added[FIRST_CELL] = path[0] === cell;
    added[LAST_CELL] = path.at(-1) === cell;
    added[ALL_CELLS] = path.includes(cell);
    added[NEXT_CELLS] = this.branches(position).has(cell);
    added[PART_COUNT] = parts.length;
    for (const part of parts) if (part >= cells) added[FIRST_WORD + part - cells] = 1;
  }

  toValue(result) {
    const [low, high] = this.spec.resultRange;
    return this.magnified(Math.fround((2 * result - (low + high)) / (high - low)));
  }

  magnified(result) {
    const { centre, factor } = this.spec.scale;
    if ((centre === 0 && factor === 1) || Math.abs(result) === 1) return result;
    const wide = (result - centre) * factor, excess = (Math.abs(wide) - LINEAR) / (1 - LINEAR);
    const bent = Math.sign(wide) * Math.min(1 - (1 - LINEAR) / (1 + excess), 1 - 1e-6);
    return excess > 0 ? bent : wide;
  }

  toResult(value) {
    const { scale: { centre, factor }, resultRange: [low, high] } = this.spec;
    const size = Math.abs(value), isBent = size > LINEAR && (centre !== 0 || factor !== 1);
    const wide = isBent ? 2 * LINEAR - 1 + (1 - LINEAR) ** 2 / Math.max(1 - size, 1e-30) : size;
    const result = Math.min(Math.max(centre + (Math.sign(value) * wide) / factor, WORST), BEST);
    return (low + high + result * (high - low)) / 2;
  }
}
