// A line that says what is going on: busy, with progress and a way to cancel; done; or what went wrong.
import { button, el, fill, icon } from "../lib/dom.js";

export function statusLine() {
  const node = el("div.status", { role: "status" });
  let running = null;

  node.say = (text) => fill(node, el("p.note.good", text));
  node.fail = (text) => fill(node, el("p.note.bad", { role: "alert" }, icon("alert"), el("span", text)));
  node.reset = () => {
    running?.abort();
    fill(node);
  };

  // Runs work({ signal, report }) in place of any earlier work. It resolves to undefined if that fails or is cancelled.
  node.run = async (title, work, { cancellable = false } = {}) => {
    node.reset();
    const { signal } = (running = new AbortController());
    const [label, bar] = [el("span"), el("progress", { ariaLabel: title })];
    function report(step, progress) {
      label.textContent = `${step}…`;
      if (progress) bar.value = progress;
      else bar.removeAttribute("value");
    }
    report(title);
    fill(node, el("div.busy", label, bar, cancellable && button("Cancel", node.reset)));
    try {
      const result = await work({ signal, report });
      if (signal.aborted) return undefined;
      running = null;
      fill(node);
      return result ?? true;
    } catch (error) {
      if (!signal.aborted) node.fail(error.message);
      return undefined;
    }
  };
  return node;
}
