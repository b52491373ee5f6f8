// The rules of Connect Four: a port of examples/connect_four.py. They suit `connect4` too.

export const ROWS = 6, COLUMNS = 7, EMPTY = -1;

function makesFour(cells, row, column, seat) {
  const isOwn = (r, c) => c >= 0 && c < COLUMNS && cells[r * COLUMNS + c] === seat;
  return [[0, 1], [1, 0], [1, 1], [1, -1]].some(([down, right]) => {
    let length = 1;
    for (const sign of [1, -1]) {
      for (let step = sign; isOwn(row + step * down, column + step * right); step += sign) length++;
    }
    return length >= 4;
  });
}

export const rules = {
  start: () => ({ cells: Array(ROWS * COLUMNS).fill(EMPTY), seat: 0, isWon: false }),

  toPlay: ({ seat }) => seat,

  legal: ({ cells }) => [...Array(COLUMNS).keys()].filter((column) => cells[column] === EMPTY),

  play({ cells, seat }, column) {
    let row = ROWS - 1;
    while (cells[row * COLUMNS + column] !== EMPTY) row--;
    const isWon = makesFour(cells, row, column, seat);
    return { cells: cells.with(row * COLUMNS + column, seat), seat: 1 - seat, isWon };
  },

  result({ cells, seat, isWon }) {
    if (isWon) return seat ? [1, -1] : [-1, 1];
    return cells.includes(EMPTY) ? null : [0, 0];
  },

  // Three planes for each cell: the mover's discs, the other's, and the empty cells.
  observe({ cells, seat }) {
    const view = new Float32Array(3 * cells.length);
    cells.forEach((owner, cell) => (view[3 * cell + [seat, 1 - seat, EMPTY].indexOf(owner)] = 1));
    return view;
  },
};
