// The panel of what the model thinks. A draw counts as half a win.

import { byId, html, percent, svg } from "./dom.js";

const CANDIDATES = 5, LONGEST_LINE = 12;
const [LEFT, RIGHT, TOP, BOTTOM] = [32, 314, 6, 88];

const winChance = (value) => (1 + value) / 2;

// Each move's share, by name. A proof at the root needs no visits.
export function sharesOf(view, measure) {
  if (!view) return new Map();
  const total = view.moves.reduce((sum, move) => sum + move[measure], 0);
  const share = (move) => (total ? move[measure] / total : Number(move.move === view.best));
  return new Map(view.moves.map((move) => [move.move, share(move)]));
}

export function showCandidates(view) {
  const rows = (view?.moves ?? []).slice(0, CANDIDATES).map((move) => {
    const known = move.visits || move.proven ? percent(winChance(move.value)) : "–";
    const cells = [move.move, move.visits, percent(move.prior), known + (move.proven ? ", proven" : "")];
    return html("tr", {}, ...cells.map((words) => html("td", {}, words)));
  });
  byId("candidates").tBodies[0].replaceChildren(...rows);
  byId("line").textContent = view ? `Best line: ${view.line.slice(0, LONGEST_LINE).join(" ")}` : "";
}

// `values` has a list by seat for each position, or null where chance is to play.
export function showChart(values, seats, seatName) {
  const span = Math.max(10, values.length - 1);
  const x = (ply) => LEFT + ((RIGHT - LEFT) * ply) / span;
  const y = (chance) => BOTTOM + (TOP - BOTTOM) * chance;
  const grid = [0, 0.5, 1].flatMap((chance) => [
    svg("line", { x1: LEFT, x2: RIGHT, y1: y(chance), y2: y(chance) }),
    svg("text", { x: LEFT - 4, y: y(chance) + 3, "text-anchor": "end" }, percent(chance)),
  ]);
  const curves = seats.flatMap((seat) => {
    const points = values.flatMap((own, ply) => (own ? [[x(ply), y(winChance(own[seat]))]] : []));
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
  const now = values.findLast(Boolean);
  const figures = now ? seats.map((seat) => `${seatName(seat)} ${percent(winChance(now[seat]))}`) : [];
  byId("chart-title").textContent = `Win chance: ${figures.join(", ")}`;
}
