// The levels. The low ones make mistakes on purpose, among plausible moves, as in
// azero/players/handicap.py.

import { WORST } from "./game.mjs";
import { softmax, total } from "./network.mjs";

const LEAST_STAKE = 0.1, LEAST_REGRET = 0.3, MOST_SIMS = 100000, MOST_PENALTY = 2200;

/** Return the settings of a named level, or of a plain search with that many simulations. */
export function settingsFor(model, { level = model.defaultLevel, sims }) {
  const name = String(level).toLowerCase(), names = Object.keys(model.levels);
  if (!names.includes(name)) {
    throw new Error(`Unknown level '${level}'. Choose from: ${names.join(", ")}.`);
  }
  if (sims === undefined) return model.levels[name];
  if (!Number.isInteger(sims) || sims < 0 || sims > MOST_SIMS) {
    throw new Error(`\`sims\` must be a whole number from 0 to ${MOST_SIMS}, not ${sims}.`);
  }
  const search = model.searches.findLast((each) => each.sims <= sims);
  return search.drawsFromPolicy ? search : { ...search, sims }; // a search would see the secrets
}

/** Draw a move that gives up a share `regret` of the chance of winning, on average. */
export function pickMove({ root, best }, { regret, priorTemperature, drawsFromPolicy }, random) {
  const draw = (edges, chances, left = random()) => edges.find((_, i) => (left -= chances[i]) < 0) ?? best;
  if (drawsFromPolicy) return draw(root.edges, softmax(root.edges.map(({ logit }) => logit / priorTemperature)));
  const tried = root.edges.filter(({ visits, proven }) => visits || proven);
  if (!regret || tried.length < 2) return best;
  const regrets = tried.map((edge) =>
    edge === best ? 0 : Math.max(best.value - edge.value, 0) + LEAST_REGRET,
  );
  const allowed = regret * (best.value - WORST + LEAST_STAKE);
  for (let penalty = 0; ; penalty = Math.max(0.1, 1.04 * penalty)) {
    const logits = tried.map(({ logit }, i) => logit / priorTemperature - penalty * regrets[i]);
    const chances = softmax(logits);
    if (total(chances.map((own, i) => own * regrets[i])) <= allowed || penalty > MOST_PENALTY) {
      return draw(tried, chances);
    }
  }
}

/** Return a source of numbers from 0 to 1, which follow from the seed (SplitMix64). */
export function seeded(seed) {
  if (!Number.isInteger(seed)) throw new Error(`\`seed\` must be a whole number, not ${seed}.`);
  const wrap = (bits) => BigInt.asUintN(64, bits);
  let state = BigInt(seed);
  return () => {
    let bits = (state = wrap(state + 0x9e3779b97f4a7c15n));
    bits = wrap((bits ^ (bits >> 30n)) * 0xbf58476d1ce4e5b9n);
    bits = wrap((bits ^ (bits >> 27n)) * 0x94d049bb133111ebn);
    return Number((bits ^ (bits >> 31n)) >> 11n) / 2 ** 53;
  };
}
