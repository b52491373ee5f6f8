// Elements are made from values and never from markup, so a game's names stay text.

const fill = (element, attributes, children) => {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
};

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

// The second click of a double click would make a second move.
export const once = (act) => (event) => event.detail > 1 || act();

export const figure = (number) => String(Number(number.toPrecision(3)));

export const percent = (share) => `${Math.round(100 * share)}%`;
