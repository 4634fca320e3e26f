// Messages float at the foot of the window, so that they are seen from anywhere in any view.
import { RESTARTED } from "../lib/api.js";
import { button, el, icon, iconButton } from "../lib/dom.js";

const SHORT_MS = 8000;
const LONG_MS = 20_000;
const MOST_MESSAGES = 3;
const area = document.querySelector(".toasts");

export const toast = (kind, ...content) => area.appendChild(el(`div.toast.${kind}`, ...content));

// Only the latest change can be undone.
export function say(text, undo) {
  for (const earlier of area.querySelectorAll(".undo")) earlier.remove();
  return message("good", "check", text, undo && button("Undo", undo, "link.undo", { title: "Ctrl+Z" }));
}

// Takes an Error or a sentence.
export function complain(error) {
  if (error.status === 401) return null; // the token is being asked for
  const reload = error.status === RESTARTED && button("Reload", () => location.reload(), "link");
  return Object.assign(message("bad", "alert", error.message ?? error, reload), { role: "alert" });
}

function message(kind, symbol, text, action) {
  const earlier = [...area.querySelectorAll(".good, .bad")];
  earlier.forEach((each, place) => (each.text === text || place <= earlier.length - MOST_MESSAGES) && each.remove());
  const close = () => node.remove();
  const node = toast(kind, { text }, icon(symbol), el("span.grow", text), action, iconButton("close", "Dismiss", close));
  if (action) action.addEventListener("click", close);
  const expire = () => (node.matches(":hover, :focus-within") ? setTimeout(expire, SHORT_MS) : close());
  setTimeout(expire, action || kind === "bad" ? LONG_MS : SHORT_MS);
  return node;
}

addEventListener("keydown", (event) => {
  if (event.key !== "z" || !(event.ctrlKey || event.metaKey) || event.target.closest("dialog, input:not([type=checkbox])")) return;
  [...document.querySelectorAll("button.undo")].findLast((each) => each.checkVisibility())?.click();
});
