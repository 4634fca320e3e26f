// Recordings: upload one, and find the earlier ones.
import { recordingList } from "../archive/recordings.js";
import { go, refresh } from "../lib/address.js";
import { api } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { perform } from "../lib/work.js";
import { audioInput } from "../widgets/audio-input.js";
import { complain, say } from "../widgets/toasts.js";
import { faultOfCount } from "./count.js";
import { jobList } from "./jobs.js";

export function recordingsView({ archive, limits }) {
  const count = el("input", { inputMode: "numeric", placeholder: "auto", onchange: isCountUsable });
  const [jobs, recordings] = [jobList(), archive ? recordingList() : null];

  function isCountUsable() {
    const fault = faultOfCount(count.value);
    if (fault) complain(fault);
    return !fault;
  }

  async function onFiles(files) {
    if (!isCountUsable()) return;
    const speakers = count.value.trim();
    const [path, fields] = archive ? ["archive/recordings", { speakers }] : ["diarize", { speakers, keep: true }];
    count.value = "";
    for (const file of files) {
      const upload = (watch) => api(path, { form: { audio: file, ...fields }, ...watch });
      const job = await perform(`Uploading ${file.name}`, upload, { cancellable: true });
      if (!job) continue;
      if (files.length === 1 && !view.hidden) return go("recording", { job: job.id });
      say(`${file.name} is uploaded. Its progress is under Recordings.`);
      refresh();
    }
  }

  function show(parameters) {
    jobs.show();
    recordings?.show(parameters);
  }

  const input = audioInput({ title: "Drop recordings here: audio or video", multiple: true, onFiles, limits });
  input.querySelector(".row").append(el("label.count", "Speakers", count));
  const lead = archive
    ? "An upload joins the archive, and its speakers are matched with the people there."
    : "Each speaker gets a lane. Click to listen, and name a speaker to have them recognised next time.";
  const view = el("section.view", { show }, el("h1", "Who spoke when?"), el("p.lead", lead), input, jobs, recordings);
  return view;
}
