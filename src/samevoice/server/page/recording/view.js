// Recording: upload, follow the job, then listen, name the speakers and download.
import { api, follow, request } from "../lib/api.js";
import { button, el, fill, icon } from "../lib/dom.js";
import { clock, counted } from "../lib/format.js";
import { stopPlaying } from "../lib/player.js";
import { audioInput } from "../widgets/audio-input.js";
import { enrolled } from "../widgets/name-editor.js";
import { statusLine } from "../widgets/status.js";
import { timeline } from "./timeline.js";

export function recordingView({ limits }) {
  const status = statusLine();
  const result = el("div");
  const speakers = el("input", { type: "number", min: 1, max: 100, placeholder: "auto", onchange: () => given && onFiles([given]) });
  let [given, job, shown] = [null, null, null];

  function dropJob() {
    if (job) request(job, { method: "DELETE", keepalive: true }).catch(() => null);
    job = null;
  }
  addEventListener("pagehide", dropJob);

  async function onFiles([file]) {
    given = file;
    dropJob();
    stopPlaying();
    shown?.release();
    fill(result);
    async function diarize({ signal, report }) {
      const { id } = await api("diarize", { form: { audio: file, speakers: speakers.value, background: true }, signal });
      job = `jobs/${id}`;
      signal.onabort = dropJob;
      await follow(job, report, signal);
      return Promise.all([api(`${job}/result`), api(`${job}/waveform`)]);
    }
    const answers = await status.run(`Uploading ${file.name}`, diarize, { cancellable: true });
    if (answers) fill(result, resultCard(file, ...answers));
  }

  function resultCard(file, diarization, peaks) {
    const note = statusLine();
    async function enrol(speaker, name) {
      const enrolment = await note.run("Enrolling", () => api(`${job}/speakers`, { json: { speaker, name } }));
      if (enrolment) note.say(enrolled(enrolment));
      return enrolment?.name;
    }
    const download = (format) =>
      note.run("Downloading", async () => {
        const href = URL.createObjectURL(await (await request(`${job}/result?format=${format}`)).blob());
        el("a", { href, download: `${diarization.name}.${format}` }).click();
        setTimeout(() => URL.revokeObjectURL(href), 60_000);
      });
    const downloads = ["rttm", "srt"].map((format) => button([icon("download"), format.toUpperCase()], () => download(format)));
    const { speakers: found, seconds, turns, detector } = diarization;
    const facts = found.length ? `${counted(found.length, "speaker")} · ${counted(turns.length, "turn")}` : "No speech was found";
    shown = timeline(file, diarization, peaks, enrol, note);
    return el(
      "div.card",
      el("div.row.wrap", el("div.grow", el("h2.name", file.name), el("small", `${clock(seconds)} · ${facts}`)), el("div.row", downloads)),
      shown,
      note,
      detector === "loudness" && el("p.muted", "Speech was found by loudness alone, which misses overlap and quick changes of speaker."),
    );
  }

  const input = audioInput({ title: "Drop a recording here: audio or video", onFiles, status, limits });
  input.querySelector(".row").append(el("label.count", "Speakers", speakers));
  return el(
    "section.view.wide",
    el("h1", "Who spoke when?"),
    el("p.lead", "Each speaker gets a lane. Click to listen, and name a speaker to have them recognised next time."),
    input,
    status,
    result,
  );
}
