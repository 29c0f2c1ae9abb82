// Building elements. A string is always a text node: nothing here parses markup.

const SVG = "http://www.w3.org/2000/svg";

/** h("p.note.warn", {title}, ...children). Attributes are optional; `on…` ones are listeners. */
export function h(name, ...rest) {
  return build((tag) => document.createElement(tag), name, rest);
}

export function svg(name, ...rest) {
  return build((tag) => document.createElementNS(SVG, tag), name, rest);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
  return parent;
}

/** As `fill`, but focus stays on the element with the same `data-key`. */
export function refill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(parent, ...children);
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** Makes a function that draws into `parent` only when its argument differs from the last. */
export function whenChanged(parent, draw) {
  let drawn;
  return (value) => {
    const text = JSON.stringify(value);
    if (text === drawn) return;
    drawn = text;
    const content = draw(value);
    if (content !== parent.firstChild) refill(parent, content); // it may have updated itself
  };
}

function build(create, name, rest) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") setStyle(element, value);
    else if (typeof value === "boolean" && !key.startsWith("aria-"))
      element.toggleAttribute(key, value);
    else element.setAttribute(key, value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, rest);
}

function setStyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}

function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}
