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

// Gives `element` the children of `next`, and keeps those of its own that match.
function update(element, next) {
  const olds = [...element.childNodes];
  const news = [...next.childNodes];
  if (olds.length !== news.length) return element.replaceChildren(...news);
  olds.forEach((old, index) => {
    const fresh = news[index];
    if (old.cloneNode(false).isEqualNode(fresh.cloneNode(false))) update(old, fresh);
    else old.replaceWith(fresh);
  });
}

// Leaves alone whatever has not changed, so that a selection, the focus or a click in it survives.
export const fill = (selector, ...children) => update(find(selector), html("div", {}, ...children));
