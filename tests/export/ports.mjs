// Ports of the tests' small games, as a user of `azero export --web` would write them.

const CHANCE = -2;
const range = (length) => [...Array(length).keys()];
const lastMoverWins = (seat) => (seat ? [1, -1] : [-1, 1]);

export { rules as connect4 } from "../../examples/web/connect-four.js";

export const nim = {
  start: () => [0, 9],
  toPlay: ([seat]) => seat,
  legal: ([, left]) => range(Math.min(2, left)),
  play: ([seat, left], move) => [(seat + 1) % 3, left - move - 1],
  result: ([seat, left]) => (left ? null : range(3).map((own) => 1 - 0.75 * ((own - seat + 4) % 3))),
  observe: (state) => state,
};

export const bids = {
  start: () => [0, 0],
  toPlay: ([, seat]) => seat,
  legal: ([sum]) => [...[3, 2, 1].filter((n) => sum + n <= 10).map((n) => ["bid", n]), "fold"],
  play: ([sum, seat], move) => (move === "fold" ? [10, seat] : [sum + move[1], 1 - seat]),
  result: ([sum, seat]) => (sum < 10 ? null : lastMoverWins(seat)),
  observe: ([sum]) => range(10).map((place) => place === sum),
};

export const dice = {
  start: () => ({ seat: null, jumps: false, places: [0, 0] }),
  toPlay: ({ seat, jumps }) => (seat === null || jumps ? CHANCE : seat),
  chance: ({ seat }) =>
    seat === null ? [[0, 0.5], [1, 0.25], [2, 0.25]] : [[0, 0.6], [1, 0.1], [4, 0.3]],
  legal: () => [0, 1],
  play({ seat, jumps, places }, move) {
    if (seat === null) return { seat: 0, jumps, places: [0, move] };
    if (move && !jumps) return { seat, jumps: true, places };
    const gains = [jumps ? move : 1, +(jumps && !move)];
    return { seat: 1 - seat, jumps: false, places: places.map((at, own) => at + gains[own ^ seat]) };
  },
  result: ({ places: [a, b] }) => (Math.max(a, b) < 6 ? null : lastMoverWins(a > b)),
  observe: ({ seat, places }) => [seat, 1 - seat].flatMap((s) => range(6).map((i) => i === places[s])),
};

export const locks = {
  start: () => [0, 0],
  toPlay: () => 0,
  legal: ([lock]) => [lock, lock + 6, lock + 12],
  play: ([lock, open], move) => [lock + 1, open + (Math.floor(move / 6) === [2, 0, 1, 1, 2, 0][lock])],
  result: ([lock, open]) => (lock === 6 ? [(0.1 * open) / 6] : null),
  observe: ([lock, open]) => range(18).flatMap((cell) => [cell % 6 === lock, (500 * open) / 6]),
};

export const runs = {
  start: () => ({ cells: Array(6).fill(1), seat: 0, passes: [1, 1] }),
  toPlay: ({ seat }) => seat,
  *legal({ cells, seat, passes }) {
    for (const row of [0, 1]) {
      for (const columns of [[0], [1], [2], [0, 1], [1, 2], [0, 1, 2]]) {
        const path = columns.map((column) => [row, column]);
        if (!columns.every((column) => cells[3 * row + column])) continue;
        yield* path.length < 3 ? [path] : [[...path, "loud"], [...path, "quiet"]];
      }
    }
    if (passes[seat]) yield ["pass"];
  },
  play: ({ cells, seat, passes }, move) => ({
    cells: cells.map((own, cell) => own * !move.some(([row, column]) => 3 * row + column === cell)),
    seat: 1 - seat,
    passes: move[0] === "pass" ? passes.with(seat, 0) : passes,
  }),
  result: ({ cells, seat }) => (cells.includes(1) ? null : lastMoverWins(seat)),
  observe: ({ cells, seat, passes }) => cells.flatMap((own) => [own, passes[seat], passes[1 - seat]]),
};

export const fastPawns = {
  start: () => ({ cells: [2, 2, 2, 0, 0, 0, 1, 1, 1], seat: 0 }),
  toPlay: ({ seat }) => seat,
  legal: ({ cells, seat }) =>
    range(82).filter((move) => {
      const from = Math.floor(move / 9), to = move % 9, side = Math.abs((from % 3) - (to % 3));
      if (move === 81 || move === 40) return cells[4] === (move === 81 ? 0 : seat + 1);
      const isAhead = Math.floor(to / 3) - Math.floor(from / 3) === 2 * seat - 1;
      return cells[from] === seat + 1 && isAhead && side < 2 && cells[to] === (side ? 2 - seat : 0);
    }),
  play: ({ cells, seat }, move) => ({
    cells: move < 81 ? cells.with(move % 9, seat + 1).with(Math.floor(move / 9), 0) : cells,
    seat: 1 - seat,
  }),
  result(state) {
    const hasArrived = state.cells.slice(0, 3).includes(1) || state.cells.slice(6).includes(2);
    return hasArrived || !fastPawns.legal(state).length ? lastMoverWins(state.seat) : null;
  },
  observe: ({ cells, seat }) => cells.flatMap((own) => [own === seat + 1, own === 2 - seat]),
};

const CARDS = ["jack", "queen", "king"];

export const kuhn = {
  start: () => ({ cards: null, bets: "" }),
  toPlay: ({ cards, bets }) => (cards ? bets.length % 2 : -2),
  chance: () => CARDS.flatMap((a) => CARDS.filter((b) => b !== a).map((b) => [[a, b], 1 / 6])),
  legal: () => ["p", "b"],
  play: ({ cards, bets }, move) => (cards ? { cards, bets: bets + move } : { cards: move, bets }),
  result({ cards, bets }) {
    if (!["pp", "bb", "pbb"].includes(bets)) return { bp: [1, -1], pbp: [-1, 1] }[bets] ?? null;
    const won = (bets === "pp" ? 1 : 2) * Math.sign(CARDS.indexOf(cards[0]) - CARDS.indexOf(cards[1]));
    return [won, -won];
  },
  observe: ({ cards, bets }) => [
    ...CARDS.map((card) => card === cards[bets.length % 2]),
    ...["", "p", "b", "pb"].map((each) => each === bets),
  ],
};
