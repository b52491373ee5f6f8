// The words and controls around the board.

import { byId, html } from "./dom.js";

export const OVER = -1, CHANCE = -2;
const COLOURS = ["Red", "Blue", "Yellow", "Green", "Purple", "Brown"];

export const seatNamer = (game) => (seat) => (game.board && game.board.look !== "marks" ? COLOURS : game.marks)[seat];

const swatch = (tag, seat, words, kind = "") => html(tag, { class: `swatch seat-${seat} ${kind}` }, words);

export function showSeats(game, seats, onChange) {
  const rows = seats.map((own, seat) => {
    const name = seatNamer(game)(seat);
    const options = (names) => names.map((each) => new Option(each, each));
    const player = html("select", { class: "player", "aria-label": `${name}: player` });
    const level = html("select", { "aria-label": `${name}: level` }, ...options(game.levels));
    player.append(new Option("You", ""), ...options(game.models));
    [player.value, level.value, level.hidden] = [own.model ?? "", own.level, own.model === null];
    player.onchange = level.onchange = () => {
      Object.assign(own, { model: player.value || null, level: level.value });
      level.hidden = own.model === null;
      onChange();
    };
    return html("div", { class: "seat" }, swatch("span", seat, name), player, level);
  });
  byId("seats").replaceChildren(...rows);
}

export function showStatus(game, position, seats, isPaused) {
  const [name, { to_play: mover, winners, result, scores }] = [seatNamer(game), position];
  const people = seats.flatMap(({ model }, seat) => (model === null ? [seat] : []));
  const isYou = (seat) => people.length === 1 && people[0] === seat;
  const verdict = () => {
    if (seats.length === 1) return `The result is ${result[0].toFixed(2)}`;
    if (winners.length === seats.length) return "It is a draw";
    return winners.some(isYou) ? "You win" : `${winners.map(name).join(" and ")} won`;
  };
  const turn = () => {
    if (isYou(mover)) return "Your move";
    return `${name(mover)} ${people.includes(mover) || isPaused ? "to move" : "is thinking…"}`;
  };
  const words = mover === OVER ? verdict() : mover === CHANCE ? "Chance is to play" : turn();
  byId("status").replaceChildren(
    swatch("span", winners?.length === 1 ? winners[0] : mover, words),
    ...(scores ?? []).map((score, seat) => swatch("span", seat, score, "score")),
  );
}

export function showMoves({ moves, movers }) {
  byId("moves").replaceChildren(...moves.map((name, ply) => swatch("li", movers[ply], name)));
}

// The buttons stay while the moves do, so that the keyboard keeps its place.
export function showChoices(moves, shares, onMove) {
  const holder = byId("choices");
  const labels = moves.map(({ name, explanation }) => (explanation ? `${name}: ${explanation}` : name));
  if (String(labels) !== String([...holder.children].map((button) => button.textContent))) {
    holder.replaceChildren(...labels.map((label) => html("button", {}, label)));
    if (document.activeElement === document.body) holder.firstChild?.focus({ preventScroll: true });
  }
  moves.forEach(({ name }, index) => {
    holder.children[index].onclick = () => onMove(name);
    holder.children[index].style.setProperty("--share", Math.sqrt(shares.get(name) ?? 0));
  });
}
