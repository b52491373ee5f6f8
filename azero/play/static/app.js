// The game in progress. The server keeps nothing of it: each request carries the moves.

import { sharesOf, showCandidates, showChart } from "./analysis.js";
import { ask } from "./api.js";
import { Board } from "./board.js";
import { byId } from "./dom.js";
import { newSeed, readLink, writeLink } from "./link.js";
import { CHANCE, OVER, seatNamer, showChoices, showMoves, showSeats, showStatus } from "./panels.js";

const PACE = 350; // milliseconds that a move stays on show before the model's answer

const game = await ask("game");
const board = game.board && new Board(byId("board"), game, seatNamer(game), play);
let state = readLink(game);
let position = null; // the last that the server gave
let view = null; // its analysis
let values = []; // of the positions up to it, as far as they are known
let [turn, isPaused, isWaiting] = [0, false, true];

const isPerson = (seat) => state.seats[seat]?.model === null;
const hasPerson = () => state.seats.some((_, seat) => isPerson(seat));
const canMove = () => !isWaiting && isPerson(position.to_play);

// Answers that arrive after a later change are dropped.
async function update() {
  const own = ++turn;
  const isStale = () => own !== turn;
  isWaiting = true;
  document.body.setAttribute("aria-busy", true);
  try {
    await fetchPosition(isStale);
    if (isStale()) return;
    const pace = new Promise((resolve) => setTimeout(resolve, PACE));
    if (state.analysing) await fetchAnalysis(isStale);
    if (!isStale()) await letModelMove(isStale, pace);
  } catch (error) {
    if (isStale()) return;
    Object.assign(byId("error"), { textContent: error.message, hidden: false });
    if (position) [state.moves, isWaiting] = [position.moves, false];
    else if (state.moves.length) return change({ moves: [] }, true); // the link is wrong
  }
  if (!isStale()) document.body.setAttribute("aria-busy", false);
}

async function fetchPosition(isStale) {
  const next = await ask("position", { moves: state.moves });
  if (isStale()) return;
  const differs = position ? next.moves.findIndex((name, ply) => name !== position.moves[ply]) : 0;
  values = values.slice(0, 1 + (differs < 0 ? next.moves.length : differs));
  [position, state.moves, view, isWaiting] = [next, next.moves, null, false];
  show();
}

async function fetchAnalysis(isStale) {
  const { moves, to_play: mover } = position;
  const [chart, analysis] = await Promise.all([
    ask("chart", { moves, first: values.length }),
    mover >= 0 ? ask("analysis", { moves }) : null,
  ]);
  if (isStale()) return;
  [values, view] = [[...values, ...chart.values], analysis];
  if (view) values[moves.length] = view.values;
  showAnalysis();
  show();
}

async function letModelMove(isStale, pace) {
  const { moves, to_play: mover } = position;
  if (mover === OVER || isPerson(mover) || (isPaused && !hasPerson())) return;
  const player = mover === CHANCE ? {} : state.seats[mover];
  const [{ move }] = await Promise.all([ask("move", { moves, seed: state.seed, ...player }), pace]);
  if (!isStale()) change({ moves: [...moves, move] }, true);
}

function change(changes, keepsError = false) {
  Object.assign(state, changes);
  if (!keepsError) byId("error").hidden = true;
  update();
}

function play(name) {
  if (canMove()) change({ moves: [...position.moves, name] });
}

// Back to a person's last move. While watching, back one move.
function undoneLength() {
  return position.movers.findLastIndex((seat) => (hasPerson() ? isPerson(seat) : seat >= 0));
}

function show() {
  const shares = sharesOf(view, byId("heat").value);
  const isOffBoard = ({ path }) => !path.length || !position.pieces;
  const choices = canMove() ? position.legal.filter(isOffBoard) : [];
  const hasBoard = Boolean(board && position.pieces);
  byId("board").toggleAttribute("hidden", !hasBoard);
  if (hasBoard) board.show(position, canMove(), shares);
  Object.assign(byId("text"), { textContent: position.text, hidden: hasBoard });
  showChoices(choices, shares, play);
  showStatus(game, position, state.seats, isPaused && !hasPerson());
  showMoves(position);
  byId("link").href = writeLink(state);
  byId("undo").setAttribute("aria-disabled", undoneLength() < 0);
  byId("analyse").setAttribute("aria-pressed", state.analysing);
  byId("pause").setAttribute("aria-pressed", isPaused);
  byId("pause").hidden = hasPerson();
  byId("analysis").hidden = !state.analysing;
}

function showAnalysis() {
  const seats = [...state.seats.keys()];
  const charted = seats.length === 2 ? [Math.max(0, seats.findIndex(isPerson))] : seats;
  showChart(values, charted, seatNamer(game));
  showCandidates(view);
}

function seat(seats) {
  showSeats(game, seats, () => change({}));
  change({ seats });
}

const actions = {
  undo() {
    if (undoneLength() < 0) return;
    isPaused = !hasPerson();
    change({ moves: position.moves.slice(0, undoneLength()) });
  },
  new: () => ((isPaused = false), change({ moves: [], seed: newSeed() })),
  analyse: () => change({ analysing: !state.analysing }),
  pause: () => ((isPaused = !isPaused), change({})),
  swap: () => seat([state.seats.at(-1), ...state.seats.slice(0, -1)]),
};
for (const [id, act] of Object.entries(actions)) byId(id).onclick = () => position && act();
byId("heat").onchange = show;
addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey, target }) => {
  if (ctrlKey || metaKey || altKey || target.matches("select") || !/^[a-z]$/i.test(key)) return;
  document.querySelector(`[aria-keyshortcuts=${key.toLowerCase()}]:not([hidden])`)?.click();
});
addEventListener("hashchange", () => seat((state = readLink(game)).seats));

byId("game").textContent = game.name;
document.title = `${game.name} · azero`;
byId("swap").hidden = game.marks.length < 2;
seat(state.seats);
