// What stands in place of something that is not there.
import { el, fill, icon } from "../lib/dom.js";
import { complain } from "./toasts.js";

export const emptyState = (symbol, title, text, ...actions) =>
  el("div.empty", icon(symbol), el("h2", title), el("p", text), ...actions);

// An `onFailure` for a view's loading. What is gone for good makes way for the reason; what may come back stays.
export const showIfGone = (node, title) => (error) =>
  [404, undefined].includes(error.status) ? fill(node, emptyState("alert", title, error.message)) : complain(error);
