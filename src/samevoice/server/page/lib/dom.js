// Elements are only ever built here, from properties and text nodes, so no name can become markup.
const ICONS = {
  alert: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 8v5M12 16v.1",
  back: "M14 6l-6 6 6 6",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M7 7l10 10M17 7L7 17",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  fit: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  lock: "M6 11h12v9H6zM9 11V8a3 3 0 0 1 6 0v3",
  map: "M7 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6M17 8a2 2 0 1 0 0 4 2 2 0 0 0 0-4M12 14a3 3 0 1 0 0 6 3 3 0 0 0 0-6",
  merge: "M6 5v2c0 4 6 4 6 8v5M18 5v2c0 4-6 4-6 8",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM6 11a6 6 0 0 0 12 0M12 17v4",
  minus: "M6 12h12",
  pause: "M7 6h3v12H7zM14 6h3v12h-3z",
  pencil: "M5 19l1-4L16 5l3 3L9 18z",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M5 20a7 5 0 0 1 14 0",
  play: "M8 6l10 6-10 6z",
  plus: "M6 12h12M12 6v12",
  search: "M11 5a6 6 0 1 0 0 12 6 6 0 0 0 0-12M15.5 15.5L20 20",
  stop: "M7 7h10v10H7z",
  undo: "M9 5L5 9l4 4M5 9h9a5 5 0 0 1 0 10h-3",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
  wave: "M4 11v2M8 8v8M12 5v14M16 9v6M20 11v2",
};

// el("button.primary", { onclick }, "Save"). Properties that start with -- are CSS variables.
export function el(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const properties = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node[name] = value;
  }
  return fill(node, ...content);
}

// Replaces the children, leaving out those that are false or null.
export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter(Boolean));
  return node;
}

// As `fill`, keeping the keyboard's place: the focus goes to the new control with the same `focusKey`, or else to the node.
export function refill(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement;
  fill(node, ...children);
  if (!focused) return node;
  const isTwin = (each) => each === focused || (each.focusKey && each.focusKey === focused.focusKey);
  const twin = [...node.querySelectorAll("a, button, input")].find(isTwin);
  (twin ?? Object.assign(node, { tabIndex: -1 })).focus({ preventScroll: true });
  return node;
}

// Makes the controls one stop for Tab, and has the arrow keys go from one to the next.
export function oneTabStop(controls) {
  controls.forEach((control, place) => {
    control.tabIndex = place ? -1 : 0;
    control.onkeydown = (event) => {
      const next = controls[place + { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key]];
      if (!next) return;
      event.preventDefault();
      [control.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    };
  });
  return controls;
}

export function drawing(viewBox, outline) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", viewBox);
  svg.ariaHidden = "true";
  path.setAttribute("d", outline);
  return fill(svg, path);
}

export function icon(name) {
  const svg = drawing("0 0 24 24", ICONS[name]);
  svg.classList.add("icon", `icon-${name}`);
  return svg;
}

export const button = (label, onclick, kind = "plain", properties = {}) =>
  el(`button.${kind}`, { type: "button", onclick, ...properties }, label);

export const iconButton = (name, label, onclick, focusKey = label) =>
  button(icon(name), onclick, "round", { ariaLabel: label, title: label, focusKey });

export const backLink = (text, href) => el("a.link", { href }, icon("back"), text);
