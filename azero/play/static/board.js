// Draws a grid game, and turns clicks and keys into moves.

import { once, percent, svg } from "./dom.js";
import { corner, geometryOf } from "./geometry.js";

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const LEAST_HEAT = 0.01;
const DEAD = "†"; // the label of a stone that was removed before the count

const styled = (element, ...names) => (element.classList.add(...names.filter(Boolean)), element);
const text = ({ x, y }, kind, words) => svg("text", { x, y, class: kind }, words);
const fitted = (label) => (label.setAttribute("font-size", Math.min(44, 110 / (label.textContent.length || 1))), label);
const circle = ({ x, y }, r, kind) => svg("circle", { cx: x, cy: y, r, class: kind });
const route = (cells) =>
  cells.length > 1 ? [svg("polyline", { points: cells.map(({ x, y }) => [x, y]), class: "route" })] : [];

export class Board {
  constructor(element, game, seatName, onMove, onPick, onHint) {
    Object.assign(this, game.board, geometryOf(game.board), { element, game, seatName, onMove, onPick, onHint });
    this.picked = []; // the cells of the move so far
    this.layer = svg("g", { "aria-hidden": true });
    this.targets = new Map();
    for (const cell of this.drops ? this.cells.slice(0, this.columns) : this.shown) {
      const target = cell.target();
      if (target) this.#addTarget(cell, target);
    }
    const names = Math.max(20, this.width / 30); // the size of their letters
    const [margin, rim] = [1.6 * names + 16, this.look === "edges" ? 44 : 14];
    const left = (this.drops ? rim : margin) - this.start;
    const size = [this.width + left + rim, this.height + margin + rim];
    element.setAttribute("viewBox", [-left, -margin, ...size].join(" "));
    const backdrop = svg("g", { "aria-hidden": true, "font-size": names }, ...this.#backdrop(names));
    element.append(backdrop, this.layer, ...this.targets.values());
    const all = [...this.targets.values()];
    all[Math.floor(all.length / 2)]?.setAttribute("tabindex", 0);
  }

  // `shares` is the heat of each move, by name.
  show(position, canMove, shares) {
    // The same position may arrive again, as after a change of players. A piece stays picked up.
    if (String(position.moves) !== String(this.position?.moves)) this.picked = [];
    Object.assign(this, { position, canMove, shares });
    this.element.setAttribute("class", `${this.look} seat-${position.to_play}`);
    const last = position.last.map((index) => this.cells[index]);
    const isBehind = this.look === "marks";
    const pieces = this.#piecesSoFar();
    this.layer.replaceChildren(
      ...(isBehind ? last.map((cell) => styled(cell.shape(), "last")) : []),
      ...(last.length > 1 && !isBehind ? last.map((cell) => styled(cell.shape(), "trail")) : []),
      ...this.picked.map((cell) => styled(cell.shape(), "picked")),
      ...route(this.picked.length ? this.picked : last),
      ...this.shown.flatMap((cell) => this.#piece(cell, pieces[cell.index])),
      ...(isBehind ? [] : last.slice(-1).map((cell) => this.#lastMark(cell))),
      ...this.#movable().map((cell) => circle(cell, 44, "movable")),
      ...this.#offers(),
      ...position.winning.map((index) => styled(this.cells[index].shape(), "winning")),
      ...this.#heats(),
    );
    for (const [cell, target] of this.targets) {
      const isOpen = this.#movesAlong([...this.picked, cell]).length || this.#movesAlong([cell]).length;
      target.setAttribute("aria-disabled", !isOpen);
      target.setAttribute("aria-label", this.#describe(cell));
    }
  }

  #addTarget(cell, target) {
    styled(target, "target").setAttribute("role", "button");
    target.setAttribute("tabindex", -1);
    target.dataset.cell = cell.index;
    target.addEventListener("click", once(() => this.#pick(cell)));
    target.addEventListener("keydown", (event) => this.#press(cell, event));
    target.addEventListener("focus", () => {
      for (const other of this.targets.values()) other.tabIndex = other === target ? 0 : -1;
    });
    this.targets.set(cell, target);
  }

  #press(cell, event) {
    if (event.key in ARROWS) this.targets.get(this.#neighbour(cell, ARROWS[event.key]))?.focus();
    else if (event.key === "Enter" || event.key === " ") event.repeat || this.#pick(cell);
    else if (event.key === "Escape" && this.picked.length) this.#setPicked([]);
    else return;
    event.preventDefault();
  }

  // The nearest target that way. Lines lie like one colour of a chessboard, so up is also aside.
  #neighbour({ row, column }, [down, right]) {
    const ahead = (cell) => (cell.row - row) * down + (cell.column - column) * right;
    const aside = (cell) => Math.abs(down ? cell.column - column : cell.row - row);
    const distance = (cell) => ahead(cell) + aside(cell) * (down ? 0.9 : 9);
    const those = [...this.targets.keys()].filter((cell) => ahead(cell) > 0);
    return those.sort((a, b) => distance(a) - distance(b))[0];
  }

  // A click goes on with the move, or takes back its last cell, or begins another move.
  #pick(cell) {
    const longer = [...this.picked, cell];
    const goesOn = this.#movesAlong(longer).length;
    if (!goesOn && cell === this.picked.at(-1)) return this.#setPicked(this.picked.slice(0, -1));
    const cells = goesOn ? longer : [cell];
    const moves = this.#movesAlong(cells);
    if (moves.length === 1 && moves[0].path.length === cells.length) return this.onMove(moves[0].name);
    const hint = moves.length ? "" : this.#whyNot(cell);
    // A stray tap does not undo a chain of jumps.
    this.#setPicked(moves.length ? cells : this.picked.length > 1 ? this.picked : []);
    this.onHint(hint);
  }

  #whyNot(cell) {
    const { result, reasons, pieces, to_play: mover } = this.position;
    if (!this.canMove) return result ? "The game is over." : "It is not your turn.";
    if (reasons[cell.index]) return reasons[cell.index];
    if (this.drops) return "No move is possible in that column.";
    const piece = pieces?.[cell.index], isSliding = this.position.legal.some(({ path }) => path.length > 1);
    if (this.picked.length && piece?.seat !== mover) return "The move cannot go on there.";
    if (isSliding) return `${piece?.seat === mover ? "That piece cannot move now. " : ""}Begin on a marked cell.`;
    return piece ? "That cell is taken." : "No move is possible there.";
  }

  // The cells on which a move of several clicks begins.
  #movable() {
    const moves = this.picked.length ? [] : this.#movesAlong([]).filter(({ path }) => path.length > 1);
    return [...new Set(moves.map(({ path }) => this.cells[path[0]]))];
  }

  // A piece goes along with the clicks, for as long as they lead over empty cells.
  #piecesSoFar() {
    const pieces = [...(this.position.pieces ?? [])];
    const [first, ...later] = this.picked.map(({ index }) => index);
    const isTravelling = pieces[first]?.seat === this.position.to_play && later.every((index) => !pieces[index]);
    if (later.length && isTravelling) [pieces[first], pieces[later.at(-1)]] = [null, pieces[first]];
    return pieces;
  }

  #setPicked(cells) {
    this.picked = cells;
    this.onHint("");
    this.onPick();
  }

  // The moves that begin with these cells.
  #movesAlong(cells) {
    const begins = ({ path }) => cells.every(({ index }, place) => path[place] === index);
    return this.canMove ? this.position.legal.filter(begins) : [];
  }

  // Those that no further click tells apart: promotions, or a move that could also go on.
  get finishedMoves() {
    const count = this.picked.length;
    return count ? this.#movesAlong(this.picked).filter(({ path }) => path.length === count) : [];
  }

  #describe(cell) {
    const column = `Column ${this.column_names?.[cell.column] ?? cell.column + 1}`;
    const held = this.cells.filter((c) => (this.drops ? c.column === cell.column : c === cell));
    const pieces = held.map(({ index }) => this.position.pieces?.[index]).filter(Boolean);
    const words = pieces.map(({ seat, label }) => `${this.seatName(seat) ?? ""} ${label}`.trim());
    const place = this.drops ? column : `${column}, row ${this.row_names[cell.row]}`;
    return `${place}: ${words.join(", ") || "empty"}${this.picked.includes(cell) ? ", picked up" : ""}`;
  }

  #backdrop(size) {
    const { cells, columns, width, height } = this;
    const frame = { x: -8, y: -8, width: width + 16, height: height + 16, rx: 16, class: "frame" };
    const [tops, lefts] = [cells.slice(0, columns), cells.filter((cell) => !cell.column)];
    const gap = 14 + 0.7 * size;
    const names = !this.column_names ? [] : [
      ...tops.map(({ x, column }) => text({ x, y: -gap }, "name", this.column_names[column])),
      ...(this.drops ? [] : lefts).map((cell) =>
        text({ x: cell.x - cell.width / 2 - gap, y: cell.y }, "name", this.row_names[cell.row]),
      ),
    ];
    if (this.look === "stones") return [svg("rect", frame), ...this.#lines(), ...names];
    const shapes = this.shown.map((cell) => styled(cell.shape(), "cell", cell.kind));
    return this.look === "hexagons"
      ? [...shapes, ...(this.holes.length ? [] : this.#borders()), ...names]
      : [svg("rect", frame), ...shapes, ...names];
  }

  // Stones lie on the crossings, some of which have a star point.
  #lines() {
    const { cells, rows, columns, width, height } = this;
    const across = cells.filter((cell) => !cell.column).map(({ y }) => `M50 ${y}H${width - 50}`);
    const down = cells.slice(0, columns).map(({ x }) => `M${x} 50V${height - 50}`);
    const isCorner = (line, count) => count > 6 && Math.min(line, count - 1 - line) === (count < 12 ? 2 : 3);
    const isStar = ({ row, column }) => {
      const corners = isCorner(row, rows) + isCorner(column, columns);
      const middles = (2 * row === rows - 1) + (2 * column === columns - 1);
      return corners === 2 || middles === 2 || (rows > 15 && corners && middles);
    };
    const stars = cells.filter(isStar).map((cell) => circle(cell, 9, "star"));
    return [svg("path", { d: [...across, ...down].join(""), class: "lines" }), ...stars];
  }

  // The first seat joins top and bottom, and the second left and right.
  #borders() {
    const sides = [
      [0, (cell) => cell.row === 0, [5, 0, 1]],
      [0, (cell) => cell.row === this.rows - 1, [4, 3, 2]],
      [1, (cell) => cell.column === 0, [5, 4]],
      [1, (cell) => cell.column === this.columns - 1, [1, 2]],
    ];
    return sides.map(([seat, isOnSide, corners]) => {
      const points = this.cells.filter(isOnSide).flatMap((c) => corners.map((n) => corner(c, n)));
      return svg("polyline", { points, class: `border seat-${seat}` });
    });
  }

  #piece(cell, piece) {
    if (!piece) return [];
    const { seat, label } = piece;
    if (cell.kind) return [styled(cell.shape(), "piece", cell.kind, `seat-${seat}`)];
    const { x, y } = cell;
    const owner = this.look === "stones" ? this.game.marks.findIndex((mark) => mark.toLowerCase() === label) : -1;
    const square = { x: x - 16, y: y - 16, width: 32, height: 32, class: `territory seat-${owner}` };
    if (seat === null) return [owner < 0 ? fitted(text(cell, "label", label)) : svg("rect", square)];
    const glyph = this.look === "marks" && !label && this.game.marks[seat];
    const kind = `glyph seat-${seat}`;
    if (glyph === "O") return [circle(cell, 26, kind)];
    if (glyph === "X") return [svg("path", { d: `M${x - 23} ${y - 23}l46 46m0-46l-46 46`, class: kind })];
    const disc = circle(cell, { hexagons: 36, stones: 47 }[this.look] ?? 39, `piece seat-${seat}`);
    if (label === DEAD) styled(disc, "dead");
    return [disc, fitted(text(cell, "label owned", label || glyph || ""))];
  }

  #lastMark(cell) {
    if (cell.kind) return styled(cell.shape(), "last", "outline");
    return this.position.pieces?.[cell.index]?.label ? styled(cell.shape(), "last", "outline") : circle(cell, 8, "last");
  }

  // Dots on the cells that go on with the move. At first, those that take one, unless every empty one does.
  #offers() {
    const count = this.picked.length;
    const moves = this.#movesAlong(this.picked).filter(({ path }) => (count ? path.length > count : path.length === 1));
    const open = [...new Set(moves.map(({ path }) => this.cells[path[count]]))];
    const empty = this.position.pieces?.filter((piece) => !piece).length;
    const isObvious = this.drops || ["edges", "stones"].includes(this.look) || open.length === empty;
    return !count && (isObvious || this.shares.size) ? [] : open.map((cell) => circle(cell, cell.kind ? 6 : 12, "offer"));
  }

  // Moves that begin with the same two cells share one arrow.
  #heats() {
    const totals = new Map();
    for (const { name, path } of this.position.legal) {
      const start = String(path.slice(0, 2));
      totals.set(start, [path, (totals.get(start)?.[1] ?? 0) + (this.shares.get(name) ?? 0)]);
    }
    return [...totals.values()].flatMap(([path, share]) => this.#heat(path, share));
  }

  #heat(path, share) {
    if (!path.length || !(share >= LEAST_HEAT)) return [];
    const [from, to] = path.map((index) => this.cells[index]);
    const opacity = 0.12 + 0.63 * Math.sqrt(share);
    if (to) return this.#arrow(from, to, share, opacity);
    const cell = this.drops ? this.#landing(from) : from;
    const shape = styled(cell.kind ? circle(cell, 22, "") : cell.shape(), "heat");
    shape.setAttribute("opacity", opacity);
    return [shape, text(cell, "share", percent(share))];
  }

  #landing(top) {
    const isFree = (cell) => cell.column === top.column && !this.position.pieces?.[cell.index];
    return this.cells.findLast(isFree) ?? top;
  }

  #arrow(from, to, share, opacity) {
    const turn = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
    const along = (part) => ({ x: from.x + part * (to.x - from.x), y: from.y + part * (to.y - from.y) });
    const transform = `translate(${along(0.55).x} ${along(0.55).y}) rotate(${turn})`;
    const arrow = svg("path", { d: "M-18-27h24l34 27l-34 27h-24z", class: "heat", opacity, transform });
    return [arrow, text(along(0.62), "share small", percent(share))];
  }
}
