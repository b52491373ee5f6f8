// The game in progress. The server keeps nothing of it: each request carries the moves.

import { measureOf, sharesOf, showCandidates, showChart, showMethod, showOutlook } from "./analysis.js";
import { ask } from "./api.js";
import { Board } from "./board.js";
import { byId, once } from "./dom.js";
import { clearFailure, offerRetry, untilItWorks } from "./failure.js";
import { copyLink, countPersons, keepOnePerson, missingPlayer, newSeed, readLink, writeLink } from "./link.js";
import { CHANCE, OVER, seatNamer, showChoices, showHint, showMoves, showSeats, showStatus } from "./panels.js";

const PACE = 350; // milliseconds that a move stays on show before the model's answer
const VARIED_MOVES = 4; // that open a game between models, since the high levels always play alike

const game = await untilItWorks(() => ask("game"));
const [seatName, measure] = [seatNamer(game), measureOf(game)];
document.body.dataset.look = game.board?.look;
const board = game.board && new Board(byId("board"), game, seatName, play, show, showHint);
let state = readLink(game);
let position = null; // the last that the server gave
let view = null; // its analysis
let values = []; // of the positions up to it, as far as they are known
let replaced = []; // the games that New game has ended, so that Undo can bring them back
let badMove = ""; // what was wrong with the moves of the link
let finishers = null; // the seats as they were when the game ended on this page
let requests = new AbortController(); // of the latest update
let [isPaused, hasFailed] = [false, false];

const isPerson = (seat) => state.seats[seat]?.model === null;
const hasPerson = () => state.seats.some((_, seat) => isPerson(seat));
const viewer = () => (hasPerson() ? state.seats.findIndex((_, seat) => isPerson(seat)) : null);
const askAbout = (route, question) =>
  ask(route, { game: state.game, seed: state.seed, seat: viewer(), ...question }, requests.signal);
const isShown = () => state.game === game.name && JSON.stringify(state.moves) === JSON.stringify(position?.moves);
const canMove = () => isShown() && isPerson(position.to_play);
const isResting = () => isPaused && !hasPerson();

function isModelsTurn() {
  const mover = position.to_play;
  if (mover === OVER || isPerson(mover) || isResting()) return false;
  return mover === CHANCE || !missingPlayer(game, state.seats[mover]);
}

// A later change ends the requests of this one.
async function update() {
  requests.abort();
  const { signal } = (requests = new AbortController());
  const isStale = () => signal.aborted;
  const fail = (error) => isStale() || offerRetry(error, update);
  hasFailed = false;
  if (state.game === game.name) byId("link").href = writeLink(state);
  showHint("");
  clearFailure();
  try {
    await fetchPosition(isStale);
    if (isStale()) return;
    const pace = new Promise((resolve) => setTimeout(resolve, PACE));
    // The game goes on without an analysis.
    const trouble = state.analysing && (await fetchAnalysis(isStale).catch((error) => error));
    if (!isStale() && isModelsTurn()) await letModelMove(isStale, pace);
    if (trouble) fail(trouble);
  } catch (error) {
    if (isStale()) return;
    if (error.legal_moves < state.moves.length) {
      badMove = `${error.message} The moves before it are kept.`;
      return change({ moves: state.moves.slice(0, error.legal_moves) });
    }
    hasFailed = true;
    if (position) show();
    fail(error);
  }
  if (!isStale()) document.body.setAttribute("aria-busy", false);
}

async function fetchPosition(isStale) {
  const next = await askAbout("position", { moves: state.moves });
  if (isStale()) return;
  const differs = position ? next.moves.findIndex((name, ply) => name !== position.moves[ply]) : 0;
  values = values.slice(0, 1 + (differs < 0 ? next.moves.length : differs));
  if (next.to_play !== OVER) finishers = null;
  else if (position && position.to_play !== OVER) finishers = structuredClone(state.seats);
  [position, state.moves, view] = [next, next.moves, null];
  show();
}

async function fetchAnalysis(isStale) {
  const { moves, to_play: mover } = position;
  const isOpen = game.hidden && hasPerson() ? isPerson(mover) : mover >= 0;
  const [chart, analysis] = await Promise.all([
    askAbout("chart", { moves, first: values.length }),
    isOpen ? askAbout("analysis", { moves }) : null,
  ]);
  if (isStale()) return;
  [values, view] = [[...values, ...chart.values], analysis];
  show();
}

async function letModelMove(isStale, pace) {
  const { moves, to_play: mover } = position;
  const player = mover === CHANCE ? {} : { ...state.seats[mover] };
  const isOpening = !hasPerson() && !game.hidden && !position.movers.includes(CHANCE) && moves.length < VARIED_MOVES;
  if (isOpening && mover !== CHANCE) player.level = game.levels[0];
  const [{ move }] = await Promise.all([askAbout("move", { moves, ...player }), pace]);
  if (!isStale()) change({ moves: [...moves, move] });
}

function change(changes) {
  Object.assign(state, changes);
  update();
}

function play(name) {
  if (!canMove()) return;
  badMove = "";
  change({ moves: [...position.moves, name] });
}

// Back to a person's last move. While watching, back one move.
function undoneLength() {
  return position.movers.findLastIndex((seat) => (hasPerson() ? isPerson(seat) : seat >= 0));
}

function show() {
  const shares = sharesOf(view, byId("heat").value);
  const isOffBoard = ({ path }) => !path.length || !position.pieces;
  const hasBoard = Boolean(board && position.pieces);
  byId("board").toggleAttribute("hidden", !hasBoard);
  if (hasBoard) board.show(position, canMove(), shares);
  Object.assign(byId("text"), { textContent: position.text, hidden: hasBoard });
  const choices = canMove() ? [...(board?.finishedMoves ?? []), ...position.legal.filter(isOffBoard)] : [];
  showChoices(choices, shares, play, position.legal.every(isOffBoard));
  showStatus(game, position, position.to_play === OVER ? finishers : state.seats, isModelsTurn() && !hasFailed, isResting());
  showMoves(position);
  showLinkErrors();
  showAnalysis();
  byId("link").href = writeLink(state);
  byId("undo").setAttribute("aria-disabled", undoneLength() < 0 && !replaced.length);
  byId("analyse").setAttribute("aria-pressed", state.analysing);
  byId("pause").lastChild.textContent = isPaused ? "lay" : "ause";
  byId("pause").hidden = hasPerson();
}

function showLinkErrors() {
  const missing = state.seats.flatMap((own, seat) => {
    const what = missingPlayer(game, own);
    return what ? [`This server does not have ${what}. Choose another for ${seatName(seat)}.`] : [];
  });
  const textContent = [badMove, ...missing].join(" ").trim();
  Object.assign(byId("error"), { textContent, hidden: !textContent });
}

function showAnalysis() {
  const seats = [...state.seats.keys()];
  const charted = seats.length === 2 ? [Math.max(0, seats.findIndex(isPerson))] : seats;
  byId("analysis").hidden = !state.analysing;
  showOutlook(view?.values ?? position.result, seats, measure, seatName);
  showChart(values, charted, measure);
  showCandidates(view, measure, seatName(position.to_play));
}

// With secrets there is one person, and a change of their seat begins a new game.
function seat(seats, before = viewer()) {
  if (game.hidden) keepOnePerson(game, seats, before);
  state.seats = seats;
  const now = viewer();
  showSeats(game, seats, (wasPerson) => {
    isPaused ||= wasPerson; // changing sides takes two menus, and no model may move in between
    game.hidden && (viewer() !== now || countPersons(seats) > 1) ? seat(seats, now) : change({});
  });
  const startsAgain = game.hidden && position && now !== before;
  if (startsAgain) replaced = [];
  change(startsAgain ? { moves: [], seed: newSeed() } : {});
}

const actions = {
  undo() {
    isPaused = !hasPerson();
    if (!isShown() && hasFailed) change({ moves: position.moves }); // the move that was not sent
    else if (undoneLength() >= 0) change({ moves: position.moves.slice(0, undoneLength()) });
    else if (replaced.length) change(replaced.pop());
  },
  async new() {
    // The port may serve another game by now. Back then leads to this one's address.
    const { name } = hasFailed ? await ask("game").catch(() => game) : game;
    if (name !== game.name || name !== state.game) return location.assign(location.pathname);
    if (state.moves.length) replaced.push({ moves: state.moves, seed: state.seed });
    [isPaused, badMove] = [false, ""];
    change({ moves: [], seed: newSeed() });
  },
  analyse: () => change({ analysing: !state.analysing }),
  pause: () => ((isPaused = !isPaused), change({})),
  swap: () => seat([state.seats.at(-1), ...state.seats.slice(0, -1)]),
};
for (const [id, act] of Object.entries(actions)) byId(id).onclick = () => position && act();
byId("new").onclick = once(actions.new); // also without a position, which a link may not lead to
byId("link").onclick = copyLink;
byId("heat").onchange = show;
addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey, target }) => {
  if (ctrlKey || metaKey || altKey || target.matches("select") || !/^[a-z]$/i.test(key)) return;
  document.querySelector(`[aria-keyshortcuts=${key.toLowerCase()}]:not([hidden])`)?.click();
});
addEventListener("hashchange", () => ((badMove = ""), seat((state = readLink(game)).seats)));

byId("game").textContent = game.name;
document.title = `${game.name} · azero`;
byId("swap").hidden = game.marks.length < 2;
const warnings = game.warnings.map((text) => `Warning: ${text}`).join(" ");
Object.assign(byId("warnings"), { textContent: warnings, hidden: !warnings });
showMethod(game);
if (game.hidden) byId("heat").value = "prior";
seat(state.seats);
