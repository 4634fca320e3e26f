// What stands in place of something that is not there.
import { el, icon } from "../lib/dom.js";

export const emptyState = (symbol, title, text, ...actions) =>
  el("div.empty", icon(symbol), el("h2", title), el("p", text), ...actions);
