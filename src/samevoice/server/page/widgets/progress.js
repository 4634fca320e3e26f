// What is going on, and how far it has come.
import { el } from "../lib/dom.js";

// Its `report(step, share)` shows a step of the work, or without one the title again.
export function progressLine(title) {
  const [label, bar] = [el("span"), el("progress", { ariaLabel: title })];
  function report(step = title, share = null) {
    label.textContent = `${step}…`;
    if (share) bar.value = share;
    else bar.removeAttribute("value");
  }
  report();
  return Object.assign(el("div.busy", label, bar), { report });
}
