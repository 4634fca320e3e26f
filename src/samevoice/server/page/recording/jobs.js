// The uploads that the server is working on or has finished, whichever tab sent them.
import { address, refresh } from "../lib/address.js";
import { api, stepOf } from "../lib/api.js";
import { button, el, refill } from "../lib/dom.js";
import { perform } from "../lib/work.js";
import { progressLine } from "../widgets/progress.js";

const POLL_MS = 700;
const isUnfinished = ({ state }) => state === "waiting" || state === "running";

export const cancelJob = (id) => perform("Removing", () => api(`jobs/${id}`, { method: "DELETE" }));

export function jobList() {
  const list = el("ul.items");
  let [timer, unfinished, drawn] = [null, 0, null];

  async function show() {
    const jobs = await api("jobs").catch(() => null);
    clearTimeout(timer);
    if (jobs) draw(jobs);
    if (unfinished && node.parentNode.checkVisibility()) timer = setTimeout(show, POLL_MS);
  }

  function draw(jobs) {
    const listed = jobs.filter((job) => !job.stem); // the others have joined the archive's list
    const states = listed.map(({ id, state }) => id + state).join();
    if (states !== drawn) refill(list, listed.map(jobRow));
    listed.forEach((job, place) => list.children[place].querySelector(".busy")?.report(stepOf(job), job.progress));
    const before = unfinished;
    [unfinished, drawn, node.hidden] = [jobs.filter(isUnfinished).length, states, !listed.length];
    if (unfinished < before) refresh();
  }

  const node = el("div.card", { show, hidden: true }, el("h2", "Uploads"), list);
  return node;
}

function jobRow(job) {
  const { id, file, state, detail } = job;
  const outcome = state === "done" ? el("small", "Ready") : el("small.bad", detail ?? "Cancelled");
  const action = isUnfinished(job) ? "Cancel" : "Remove";
  const remove = button(action, () => cancelJob(id).then(refresh), "plain", { ariaLabel: `${action} ${file}`, focusKey: `Remove ${id}` });
  const name = el("a.name", { href: address("recording", { job: id }), focusKey: id }, file);
  return el("li", el("div.grow", name, isUnfinished(job) ? progressLine(file) : outcome), remove);
}
