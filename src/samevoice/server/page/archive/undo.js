// Taking the archive's latest correction back.
import { refresh } from "../lib/address.js";
import { api } from "../lib/api.js";
import { button, icon } from "../lib/dom.js";
import { perform } from "../lib/work.js";
import { say } from "../widgets/toasts.js";

// The server refuses if another tab has made a later correction.
export async function undo({ id, text }) {
  if (await perform("Undoing", () => api("archive/undo", { json: { id } }))) say(`Undone: ${text}`);
  refresh();
}

// Its `show()` looks up what there is to undo, and gives the archive's summary.
export function undoButton() {
  let latest = null;
  async function show() {
    const summary = await api("archive").catch(() => null); // the view's own request reports a failure
    latest = summary?.latest;
    Object.assign(node, { disabled: !latest, title: latest ? `Undo: ${latest.text}` : "Nothing to undo" });
    return summary;
  }
  const node = button([icon("undo"), "Undo"], () => undo(latest), "undo", { disabled: true, show });
  return node;
}
