// The words and controls around the board.

import { byId, figure, html, once } from "./dom.js";

export const OVER = -1, CHANCE = -2;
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

export function showStatus(game, position, seats, isThinking, isPaused) {
  const [name, { to_play: mover, winners, result, scores }] = [seatNamer(game), position];
  const people = seats.flatMap(({ model }, seat) => (model === null ? [seat] : []));
  const isYou = (seat) => people.length === 1 && people[0] === seat;
  const verdict = () => {
    if (position.cut_off) return `The move limit has ended the game, which counts as ${position.counts_as}`;
    if (seats.length === 1) return `The result is ${figure(result[0])}`;
    if (winners.length === seats.length) return "It is a draw";
    return winners.some(isYou) ? "You win" : `${winners.map(name).join(" and ")} won`;
  };
  const turn = () => {
    const who = (seat) => (isYou(seat) ? "You" : name(seat));
    const passed = position.has_passed ? `${who(position.movers.findLast((seat) => seat >= 0))} had to pass. ` : "";
    if (isThinking) return `${passed}${name(mover)} is thinking…`;
    if (position.must_pass) return `${passed}${who(mover)} cannot move, and must pass`;
    return `${isPaused ? "Paused. " : ""}${passed}${isYou(mover) ? "Your move" : `${name(mover)} to move`}`;
  };
  const words = mover === OVER ? verdict() : mover === CHANCE ? "Chance is to play" : turn();
  byId("status").replaceChildren(
    swatch("span", winners?.length === 1 ? winners[0] : mover, words),
    ...(scores ?? []).map((score, seat) => swatch("span", seat, score, "score")),
  );
}

export function showMoves({ labels, movers }) {
  byId("moves").replaceChildren(...labels.map((name, ply) => swatch("li", movers[ply], name)));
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
    holder.children[index].onclick = once(() => onMove(name));
    holder.children[index].style.setProperty("--share", Math.sqrt(shares.get(name) ?? 0));
  });
}
