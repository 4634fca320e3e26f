// Starts the page, and shows the view that the address names. Views keep their state while hidden.
import { collectionView } from "./collection/view.js";
import { compareView } from "./compare.js";
import { api, setToken } from "./lib/api.js";
import { button, el } from "./lib/dom.js";
import { stopPlaying } from "./lib/player.js";
import { recordingView } from "./recording/view.js";
import { voicesView } from "./voices.js";
import { emptyState } from "./widgets/empty.js";

const VIEWS = { collection: collectionView, compare: compareView, recording: recordingView, voices: voicesView };
const main = document.querySelector("main");

async function start() {
  let info;
  try {
    info = await api("info");
  } catch (error) {
    const unreachable = () => emptyState("alert", "The server does not answer", error.message, button("Try again", start));
    main.replaceChildren(error.status === 401 ? tokenForm() : unreachable());
    main.querySelector("input, button").focus();
    return;
  }
  document.querySelector("#model").textContent = info.model.split(" + ").map((name) => name.split(/[\\/]/).pop()).join(" + ");
  main.replaceChildren();
  const opened = new Map();

  function show() {
    const asked = location.hash.slice(1);
    const name = Object.hasOwn(VIEWS, asked) ? asked : info.collection ? "collection" : "compare";
    stopPlaying();
    if (!opened.has(name)) opened.set(name, main.appendChild(VIEWS[name](info)));
    for (const [other, view] of opened) view.hidden = other !== name;
    for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    opened.get(name).dispatchEvent(new Event("shown"));
  }
  addEventListener("hashchange", show);
  show();
}

let triedToken = false;

function tokenForm() {
  const input = el("input", { type: "password", required: true, pattern: "[!-~]+", ariaLabel: "Token" });
  function onsubmit(event) {
    event.preventDefault();
    triedToken = true;
    setToken(input.value);
    start();
  }
  const form = el("form.row", { onsubmit }, input, el("button.primary", "Open"));
  const text = triedToken ? "That is not the token. Try again." : "Ask whoever started it. This tab keeps the token until it is closed.";
  return emptyState("lock", "This server needs its token", text, form);
}

// A file dropped beside its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
start();
