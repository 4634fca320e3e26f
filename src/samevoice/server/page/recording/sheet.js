// One recording, open: its timeline, its transcript and its downloads.
import { api, blob } from "../lib/api.js";
import { button, el, icon, iconButton, refill } from "../lib/dom.js";
import { clock, counted, duration, titleOf } from "../lib/format.js";
import { download } from "../lib/work.js";
import { complain } from "../widgets/toasts.js";
import { selectionBar } from "./selection.js";
import { Tape } from "./tape.js";
import { timeline } from "./timeline.js";
import { transcript } from "./transcript.js";

const FORMAT_NAMES = { txt: "Text", audacity: "Audacity", eaf: "ELAN" };

// The `source` has the `path` and `query` under which the server has the recording, and what can be done with it:
// `name(speaker)`, `redo()`, and in an archive `give(stretch)` and `addressOf(speaker)`.
export function recordingSheet(source, first, formats) {
  const { path, query } = source;
  const tape = new Tape(first.seconds, (start, end, signal) => blob(`${path}/audio`, { query: { ...query, start, end }, signal }));
  const selection = source.give && selectionBar(tape, (stretch) => chart.showStretch(stretch), source.give);
  function pick(turn) {
    selection?.select(turn);
    tape.play(turn.start);
  }
  const chart = timeline(tape, { onTurn: pick, onStretch: selection?.select });
  const [lines, facts, notes] = [transcript(tape, pick, downloads(source, first.name, formats)), el("p.lead"), el("div.stack")];

  function show(lanes) {
    const { speakers, turns, detector, missing } = lanes;
    function head(speaker) {
      const title = titleOf(speaker);
      const name = source.addressOf ? el("a.name", { href: source.addressOf(speaker), title }, title) : el("span.name", { title }, title);
      const rename = iconButton("pencil", `Name ${title}`, () => source.name(speaker), `Name ${speaker.id}`);
      return [el("div.grow", name, el("small", speaker.guessed ? "a guess" : duration(speaker.seconds))), rename];
    }
    const found = speakers.length ? `${counted(speakers.length, "speaker")} · ${counted(turns.length, "turn")}` : "No speech was found";
    facts.textContent = `${clock(lanes.seconds)} · ${found}`;
    chart.showLanes(lanes, head);
    lines.show(lanes);
    refill(
      notes,
      missing && el("p.note.warn", "This recording's file has been moved or deleted, so it cannot be played. The rest works."),
      detector === "loudness" && el("p.muted", "Speech was found by loudness alone, which misses overlap and quick changes of speaker."),
    );
  }

  if (!first.missing) api(`${path}/waveform`, { query }).then(chart.showPeaks, complain);
  return el(
    "div.stack.roomy",
    { show, tape },
    el("div.row.wrap", el("div.grow.title", el("h1", first.file), facts), button("Wrong number of speakers?", source.redo)),
    el("div.card", chart, selection, notes),
    lines,
  );
}

function downloads({ path, query }, stem, formats) {
  const links = Object.entries(formats).map(([format, suffix]) => {
    const save = () => download(stem + suffix, `${path}/result`, { ...query, format });
    return button(FORMAT_NAMES[format] ?? format.toUpperCase(), save, "link");
  });
  return el("div.row.wrap.downloads", { role: "group", ariaLabel: "Download" }, el("small.row", icon("download"), "Download"), links);
}
