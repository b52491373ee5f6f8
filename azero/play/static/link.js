// The address holds the whole game, so a reload or a copied link shows the same one.

export const newSeed = () => Math.floor(Math.random() * 1e6);

// Spaces and commas part the moves, so those within a name are escaped.
const escaped = (name) => name.replace(/[ \t\n\r,]|%(?=[0-9A-F]{2})/g, encodeURIComponent);
const unescaped = (word) => word.replace(/%(25|2C|20|09|0A|0D)/g, decodeURIComponent);

// A seat whose model is null belongs to a person. A name that the server lacks is kept as it is.
export function readLink(game) {
  const values = new URLSearchParams(location.hash.slice(1));
  const seats = game.marks.map((_, seat) => {
    const player = values.get(`p${seat}`) ?? (seat ? "" : "you");
    const [, level, model] = player.match(/^([^:]*):?(.*)$/s);
    if (player.toLowerCase() === "you") return { model: null, level: game.level };
    return { model: model || game.models[0], level: level.toLowerCase() || game.level };
  });
  if (game.hidden) keepOnePerson(game, seats);
  return {
    game: values.get("game") ?? game.name,
    moves: (values.get("moves") ?? "").split(/[ \t\n\r,]+/).filter(Boolean).map(unescaped),
    seats,
    seed: /^\d{1,15}$/.test(values.get("seed")) ? Number(values.get("seed")) : newSeed(),
    analysing: values.has("analysis"),
  };
}

export const countPersons = (seats) => seats.filter(({ model }) => model === null).length;

// Models take the other seats, starting with the one that the person has left.
export function keepOnePerson(game, seats, left = null) {
  for (const own of [seats[left], ...seats.toReversed()]) {
    if (own?.model === null && countPersons(seats) > 1) own.model = game.models[0];
  }
}

// What the seat asks for and the server does not have, in words.
export function missingPlayer(game, { model, level }) {
  if (model === null) return "";
  if (!game.models.includes(model)) return `the model "${model}"`;
  return game.levels.includes(level) ? "" : `the level "${level}"`;
}

export async function copyLink(event) {
  event.preventDefault();
  const { target } = event;
  const label = (target.dataset.label ??= target.textContent);
  try {
    await navigator.clipboard.writeText(location.href);
    target.textContent = "Link copied";
  } catch {
    target.textContent = "Copy it from the address bar";
  }
  setTimeout(() => (target.textContent = label), 3000);
}

export function writeLink({ game, moves, seats, seed, analysing }) {
  const values = new URLSearchParams({ moves: moves.map(escaped).join(" ") });
  seats.forEach(({ model, level }, seat) =>
    values.set(`p${seat}`, model === null ? "you" : `${level}:${model}`),
  );
  values.set("seed", seed);
  values.set("game", game);
  if (analysing) values.set("analysis", 1);
  history.replaceState(null, "", `#${values}`);
  return location.href;
}
