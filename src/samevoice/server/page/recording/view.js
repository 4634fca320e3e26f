// Recording: follows a job if there is one, and opens its result or a recording of the archive.
import { archivedRecording } from "../archive/corrections.js";
import { undoButton } from "../archive/undo.js";
import { address, go, redirect } from "../lib/address.js";
import { api, follow } from "../lib/api.js";
import { backLink, button, el, fill } from "../lib/dom.js";
import { nameVoice } from "../lib/library.js";
import { latestOnly, perform } from "../lib/work.js";
import { emptyState, showIfGone } from "../widgets/empty.js";
import { progressLine } from "../widgets/progress.js";
import { askCount } from "./count.js";
import { cancelJob } from "./jobs.js";
import { recordingSheet } from "./sheet.js";

export function recordingView({ archive, formats }) {
  const load = latestOnly();
  const [body, undo] = [el("div"), archive ? undoButton() : null];
  let [opened, sheet, following] = [null, null, null];

  async function show({ job, name, at }) {
    if (!job && !name) return redirect("recordings");
    const key = address("recording", { job, name });
    if (key !== opened || !sheet?.isConnected) {
      [opened, sheet] = [key, null];
      following?.abort();
      fill(body);
    }
    undo?.show();
    const onFailure = showIfGone(body, "There is nothing to show");
    const status = job && !sheet && (await finished(job, onFailure));
    if (status === null || view.hidden) return;
    if (status?.stem) return redirect("recording", { name: status.stem });
    const source = job ? uploadedRecording(job) : archivedRecording(name);
    const lanes = await load("Loading", ({ signal }) => api(`${source.path}/lanes`, { query: source.query, signal }), { onFailure });
    if (!lanes || key !== opened) return;
    if (!sheet) fill(body, (sheet = recordingSheet(source, lanes, formats)));
    sheet.show(lanes);
    if (at && at !== sheet.openedAt) sheet.tape.seek(Number((sheet.openedAt = at)));
  }

  // The job's last status, or null if it failed or the user went on to another.
  function finished(job, onFailure) {
    const { signal } = (following = new AbortController());
    const progress = progressLine("Starting");
    const cancel = button("Cancel", async () => (await cancelJob(job)) && go("recordings"));
    const text = "This goes on if you close the tab. You will find it again under Recordings.";
    fill(body, emptyState("wave", "Finding who speaks when", text, progress, cancel));
    return follow(`jobs/${job}`, progress.report, signal).catch((error) => {
      if (!signal.aborted) onFailure(error);
      return null;
    });
  }

  const view = el("section.view.wide", { show }, el("div.row.spread", backLink("All recordings", address("recordings")), undo), body);
  return view;
}

function uploadedRecording(job) {
  const path = `jobs/${job}`;
  async function redo() {
    const speakers = await askCount("The recording is diarized again. Back returns to this result.");
    const json = { speakers: Number(speakers) || null };
    const again = speakers !== null && (await perform("Starting", () => api(`${path}/again`, { json })));
    if (again) go("recording", { job: again.id });
  }
  const name = (speaker) => nameVoice(speaker, `${path}/speakers`, { speaker: speaker.id });
  return { path, query: {}, redo, name };
}
