// The panel of what the model thinks. A draw counts as half a win.

import { byId, figure, html, percent, svg } from "./dom.js";

const CANDIDATES = 5, LONGEST_LINE = 12;
const [LEFT, RIGHT, TOP, BOTTOM] = [32, 314, 6, 88];

// How a game's values read: as a chance to win, or in its own units.
export function measureOf({ marks, result_range: [low, high] }) {
  const share = (value) => (value - low) / (high - low);
  const isChance = marks.length > 1 && low === -1 && high === 1;
  const text = isChance ? (value) => percent(share(value)) : figure;
  return { name: isChance ? "Win chance" : "Expected result", share, text, ticks: [low, (low + high) / 2, high] };
}

export function showMethod({ models, hidden, analysis: { sims, seconds, chart_sims } }) {
  byId("line").hidden = hidden;
  byId("candidates").classList.toggle("unsearched", hidden);
  byId("method").textContent = hidden ?
    `By the model "${models[0]}", from the mover's view alone. It would draw its move by these priors.` :
    `By the model "${models[0]}", with ${sims.toLocaleString("en")} simulations, or ${seconds} seconds if that is less. ` +
    `The chart uses ${chart_sims} for each position.`;
}

// Each move's share, by name. A proof at the root needs no visits.
export function sharesOf(view, measure) {
  if (!view) return new Map();
  const total = view.moves.reduce((sum, move) => sum + move[measure], 0);
  const share = (move) => (total ? move[measure] / total : Number(move.move === view.best));
  return new Map(view.moves.map((move) => [move.move, share(move)]));
}

export function showCandidates(view, measure, mover) {
  byId("outlook").textContent = `${measure.name} for ${mover}`;
  const rows = (view?.moves ?? []).slice(0, CANDIDATES).map((move) => {
    const known = move.visits || move.proven ? measure.text(move.value) : "–";
    const cells = [move.move, move.visits, percent(move.prior), known + (move.proven ? ", proven" : "")];
    return html("tr", {}, ...cells.map((words) => html("td", {}, words)));
  });
  byId("candidates").tBodies[0].replaceChildren(...rows);
  byId("line").textContent = view ? `Best line: ${view.line.slice(0, LONGEST_LINE).join(" ")}` : "";
}

// `values` has a list by seat for each position, or null where chance is to play.
export function showChart(values, seats, measure) {
  const span = Math.max(10, values.length - 1);
  const x = (ply) => LEFT + ((RIGHT - LEFT) * ply) / span;
  const y = (value) => BOTTOM + (TOP - BOTTOM) * measure.share(value);
  const grid = measure.ticks.flatMap((tick) => [
    svg("line", { x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick) }),
    svg("text", { x: LEFT - 4, y: y(tick) + 3, "text-anchor": "end" }, measure.text(tick)),
  ]);
  const curves = seats.flatMap((seat) => {
    const points = values.flatMap((own, ply) => (own ? [[x(ply), y(own[seat])]] : []));
    const [kind, [cx, cy] = []] = [`seat-${seat}`, points.at(-1)];
    if (!points.length) return [];
    return [svg("polyline", { points, class: kind }), svg("circle", { cx, cy, r: 3, class: kind })];
  });
  byId("chart").replaceChildren(
    ...grid,
    svg("text", { x: LEFT, y: BOTTOM + 13 }, "start"),
    svg("text", { x: RIGHT, y: BOTTOM + 13, "text-anchor": "end" }, `move ${span}`),
    ...curves,
  );
}

// `now` has the value of the position on the board, by seat.
export function showOutlook(now, seats, measure, seatName) {
  const figures = now ? seats.map((seat) => `${seatName(seat)} ${measure.text(now[seat])}`) : ["…"];
  byId("chart-title").textContent = `${measure.name}: ${figures.join(", ")}`;
}
