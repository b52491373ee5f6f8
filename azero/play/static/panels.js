// The words and controls around the board.

import { byId, figure, html, once } from "./dom.js";

export const OVER = -1, CHANCE = -2;
const MOST_ROLLS = 8; // that the status names
const COLOURS = ["Red", "Blue", "Yellow", "Green", "Purple", "Brown"];
const STONES = ["Black", "White", ...COLOURS.slice(2)];

export const seatNamer = (game) => (seat) =>
  ({ marks: game.marks, stones: STONES }[game.board?.look ?? "marks"] ?? COLOURS)[seat];

const swatch = (tag, seat, words, kind = "") => html(tag, { class: `swatch seat-${seat} ${kind}` }, words);

export function showSeats(game, seats, onChange) {
  const rows = seats.map((own, seat) => {
    const name = seatNamer(game)(seat);
    const options = (names, chosen) => [
      ...names.map((each) => new Option(each, each)),
      ...(chosen === null || names.includes(chosen) ? [] : [new Option(`${chosen} (missing)`, chosen)]),
    ];
    const player = html("select", { class: "player", "aria-label": `${name}: player` });
    const level = html("select", { "aria-label": `${name}: level` }, ...options(game.levels, own.level));
    player.append(new Option("You", ""), ...options(game.models, own.model));
    [player.value, level.value, level.hidden] = [own.model ?? "", own.level, own.model === null];
    player.onchange = level.onchange = () => {
      const wasPerson = own.model === null;
      Object.assign(own, { model: player.value || null, level: level.value });
      level.hidden = own.model === null;
      onChange(wasPerson);
    };
    return html("div", { class: "seat" }, swatch("span", seat, name), player, level);
  });
  byId("seats").replaceChildren(...rows);
}

// Once the game is over, `seats` are those that ended it, if they are known.
export function showStatus(game, position, seats, isThinking, isPaused) {
  const [name, { to_play: mover, winners, result, scores, movers, labels }] = [seatNamer(game), position];
  const people = (seats ?? []).flatMap(({ model }, seat) => (model === null ? [seat] : []));
  const isYou = (seat) => people.length === 1 && people[0] === seat;
  const who = (seat) => (isYou(seat) ? "You" : name(seat));
  const verdict = () => {
    if (position.cut_off) return `The move limit has ended the game, which counts as ${position.counts_as}`;
    if (result.length === 1) return `The result is ${figure(result[0])}`;
    if (winners.length === result.length) return "It is a draw";
    const teams = new Set(winners.map((seat) => game.teams[seat]));
    if (teams.size > 1) return `${winners.map(who).join(" and ")} share first place`;
    return winners.some(isYou) ? "You win" : `${winners.map(name).join(" and ")} won`;
  };
  const turn = () => {
    if (isThinking) return `${name(mover)} is thinking…`;
    if (position.must_pass) return `${who(mover)} cannot move, and must pass`;
    return isYou(mover) ? "Your move" : `${name(mover)} to move`;
  };
  // What the board does not show of the last move.
  const last = movers.findLastIndex((seat) => seat >= 0);
  const rolls = labels.slice(last + 1).filter((label) => label !== "?");
  const pass = position.has_passed ? "had to pass" : labels[last]?.toLowerCase() === "pass" && "passed";
  const news = [
    isPaused && mover !== OVER && "Paused.",
    pass && mover !== OVER && `${who(movers[last])} ${pass}.`,
    rolls.length && `Chance gave ${rolls.slice(-MOST_ROLLS).join(" ")}.`,
  ];
  const words = mover === OVER ? verdict() : mover === CHANCE ? "Chance is to play" : turn();
  byId("status").replaceChildren(
    swatch("span", winners?.length === 1 ? winners[0] : mover, [...news, words].filter(Boolean).join(" ")),
    ...(scores ?? []).map((score, seat) => swatch("span", seat, score, "score")),
  );
  keepHeight(byId("status"));
}

export const showHint = (words) => (byId("hint").textContent = words);

// So that what is below it does not slide back and forth under the pointer.
const keepHeight = (element) => (element.style.minHeight = `${element.offsetHeight}px`);

export function showMoves({ labels, movers }) {
  byId("moves").replaceChildren(...labels.map((name, ply) => swatch("li", movers[ply], name)));
}

// The buttons stay while the moves do, so that the keyboard keeps its place.
// They take the focus only if there is no other move, or else Space might pass by mistake.
export function showChoices(moves, shares, onMove, areAllMoves) {
  const holder = byId("choices");
  const labels = moves.map(({ name, explanation }) => (explanation ? `${name}: ${explanation}` : name));
  if (String(labels) !== String([...holder.children].map((button) => button.textContent))) {
    holder.replaceChildren(...labels.map((label) => html("button", {}, label)));
    keepHeight(holder);
    if (areAllMoves && document.activeElement === document.body) holder.firstChild?.focus({ preventScroll: true });
  }
  moves.forEach(({ name }, index) => {
    holder.children[index].onclick = once(() => onMove(name));
    holder.children[index].style.setProperty("--share", Math.sqrt(shares.get(name) ?? 0));
  });
}
