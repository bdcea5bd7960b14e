// Builds elements. Strings only ever become text nodes or attribute values, never markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const find = (selector) => document.querySelector(selector);

// Leaves the element alone if nothing has changed, so that a selection in it survives.
export function fill(selector, ...children) {
  const element = find(selector);
  const next = filled(element.cloneNode(false), {}, children);
  if (!next.isEqualNode(element)) element.replaceChildren(...next.childNodes);
}
