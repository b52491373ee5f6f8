// The address holds the whole game, so a reload or a copied link shows the same one.

export const newSeed = () => Math.floor(Math.random() * 1e6);

// A seat whose model is null belongs to a person.
export function readLink(game) {
  const values = new URLSearchParams(location.hash.slice(1));
  const seats = game.marks.map((_, seat) => {
    const player = values.get(`p${seat}`) ?? (seat ? "" : "you");
    const [, level, model] = player.match(/^(\w+):(.*)$/s) ?? [];
    return {
      model: player === "you" ? null : game.models.includes(model) ? model : game.models[0],
      level: game.levels.includes(level) ? level : game.level,
    };
  });
  return {
    moves: (values.get("moves") ?? "").split(/[\s,]+/).filter(Boolean),
    seats,
    seed: /^\d{1,15}$/.test(values.get("seed")) ? Number(values.get("seed")) : newSeed(),
    analysing: values.has("analysis"),
  };
}

export function writeLink({ moves, seats, seed, analysing }) {
  const values = new URLSearchParams({ moves: moves.join(" ") });
  seats.forEach(({ model, level }, seat) =>
    values.set(`p${seat}`, model === null ? "you" : `${level}:${model}`),
  );
  values.set("seed", seed);
  if (analysing) values.set("analysis", 1);
  history.replaceState(null, "", `#${values}`);
  return location.href;
}
