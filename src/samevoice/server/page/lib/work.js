// Work that the user waits for. Its progress and its failure are shown as toasts, whichever view is open by then.
import { progressLine } from "../widgets/progress.js";
import { complain, toast } from "../widgets/toasts.js";
import { blob } from "./api.js";
import { button, el } from "./dom.js";

// Runs work({ signal, report }). It resolves to undefined if that fails or is cancelled.
export async function perform(title, work, { cancellable = false, control = new AbortController(), onFailure = complain } = {}) {
  const line = progressLine(title);
  const shown = toast("working", line, cancellable && button("Cancel", () => control.abort(), "link"));
  try {
    const result = await work({ signal: control.signal, report: line.report });
    return control.signal.aborted ? undefined : (result ?? true);
  } catch (error) {
    if (!control.signal.aborted) onFailure(error);
    return undefined;
  } finally {
    shown.remove();
  }
}

// A `perform` for questions, where only the latest answer is wanted: each call ends the one before.
export function latestOnly() {
  let [control, complaint] = [null, null];
  return (title, work, options) => {
    control?.abort();
    complaint?.remove();
    control = new AbortController();
    return perform(title, work, { control, onFailure: (error) => (complaint = complain(error)), ...options });
  };
}

export function download(fileName, path, query) {
  const save = async ({ signal }) => {
    const href = URL.createObjectURL(await blob(path, { query, signal }));
    el("a", { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return perform(`Preparing ${fileName}`, save, { cancellable: true });
}
