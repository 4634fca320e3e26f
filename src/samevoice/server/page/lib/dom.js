// Elements are only ever built here, from properties and text nodes, so no name can become markup.
const ICONS = {
  alert: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 8v5M12 16v.1",
  back: "M14 6l-6 6 6 6",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  fit: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  lock: "M6 11h12v9H6zM9 11V8a3 3 0 0 1 6 0v3",
  map: "M7 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6M17 8a2 2 0 1 0 0 4 2 2 0 0 0 0-4M12 14a3 3 0 1 0 0 6 3 3 0 0 0 0-6",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM6 11a6 6 0 0 0 12 0M12 17v4",
  minus: "M6 12h12",
  pause: "M7 6h3v12H7zM14 6h3v12h-3z",
  pencil: "M5 19l1-4L16 5l3 3L9 18z",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M5 20a7 5 0 0 1 14 0",
  play: "M8 6l10 6-10 6z",
  plus: "M6 12h12M12 6v12",
  stop: "M7 7h10v10H7z",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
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

export const button = (label, onclick, kind = "plain") => el(`button.${kind}`, { type: "button", onclick }, label);

export const iconButton = (name, label, onclick) =>
  el("button.round", { type: "button", onclick, ariaLabel: label, title: label }, icon(name));
