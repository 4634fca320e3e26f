// Voices: the library.
import { api } from "./lib/api.js";
import { button, el, fill } from "./lib/dom.js";
import { colour, counted, duration } from "./lib/format.js";
import { audioInput } from "./widgets/audio-input.js";
import { emptyState } from "./widgets/empty.js";
import { editName, enrolled } from "./widgets/name-editor.js";
import { statusLine } from "./widgets/status.js";

const MOST_SHOWN = 200;

export function voicesView({ limits }) {
  const status = statusLine();
  const list = el("div");
  const heading = el("h2", { tabIndex: -1 }, "Library");
  const filter = el("input", { type: "search", placeholder: "Find a name", ariaLabel: "Find a name", hidden: true, oninput: show });
  let speakers = [];

  async function refresh() {
    const loaded = await status.run("Loading", ({ signal }) => api("voices", { signal }));
    if (!loaded) return;
    speakers = loaded;
    heading.textContent = speakers.length ? counted(speakers.length, "voice") : "Library";
    filter.hidden = speakers.length < 10 && !filter.value;
    show();
  }

  function show() {
    const found = speakers.filter(({ name }) => name.toLowerCase().includes(filter.value.toLowerCase()));
    const advice = "Enrol someone here, or name a cluster of the collection or a speaker of a recording.";
    fill(
      list,
      !speakers.length && emptyState("person", "Nobody is enrolled yet", advice),
      el("ul.items", found.slice(0, MOST_SHOWN).map(voiceRow)),
      speakers.length && !found.length && el("p.muted", "No name holds that text."),
      found.length > MOST_SHOWN && el("p.muted", `And ${found.length - MOST_SHOWN} more: type a name to find them.`),
    );
  }

  async function change(name, options, outcome) {
    if (!(await status.run("Saving", () => api(`voices?${new URLSearchParams({ name })}`, options)))) return false;
    await refresh();
    status.say(outcome);
    heading.focus();
    return true;
  }

  function voiceRow({ name, clips, speech_seconds }, index) {
    const save = (to) => change(name, { method: "PATCH", json: { name: to } }, `Renamed ${name} to ${to}.`);
    const rename = () => editName(actions, { label: `New name for ${name}`, value: name, action: "Save", save });
    const forget = () =>
      confirm(`Forget ${name}? Their voiceprints are erased for good.`) && change(name, { method: "DELETE" }, `Forgot ${name}.`);
    const actions = el("div.row", button("Rename", rename), button("Forget", forget, "danger"));
    for (const action of actions.children) action.ariaLabel = `${action.textContent} ${name}`;
    const facts = `${counted(clips, "clip")} · ${duration(speech_seconds)} of speech`;
    const avatar = el("span.avatar", { "--colour": colour(index), ariaHidden: "true" }, [...name][0]);
    return el("li.wrap", avatar, el("div.grow", el("div.name", name), el("small", facts)), actions);
  }

  const view = el(
    "section.view",
    el("h1", "Voices"),
    el("p.lead", "Enrolled people are named in recordings and in the collection. Only voiceprints are kept, never audio."),
    el(
      "div.split",
      el("div.card", el("div.row.spread", heading, filter), status, list),
      el("div.stack", enrolCard(limits, refresh), identifyCard(limits)),
    ),
  );
  view.addEventListener("shown", refresh);
  return view;
}

function enrolCard(limits, onEnrolled) {
  let audio = [];
  const status = statusLine();
  const name = el("input", { required: true, maxLength: 200, placeholder: "Name", ariaLabel: "Name" });
  const chosen = el("p.muted.name");

  function onFiles(files) {
    audio = files;
    fill(chosen, files.map((file) => file.name).join(", "));
    status.reset();
  }
  async function onsubmit(event) {
    event.preventDefault();
    if (!audio.length) return status.fail("Choose or record at least one clip first.");
    const enrolment = await status.run("Enrolling", ({ signal }) => api("voices", { form: { name: name.value, audio }, signal }));
    if (!enrolment) return;
    name.value = "";
    onFiles([]);
    status.say(enrolled(enrolment));
    onEnrolled();
  }
  const input = audioInput({ title: "Drop clips of one person", multiple: true, onFiles, status, limits });
  return el("div.card", el("h2", "Enrol"), input, chosen, el("form.row", { onsubmit }, name, el("button.primary", "Enrol")), status);
}

function identifyCard(limits) {
  const status = statusLine();

  async function onFiles(audio) {
    const matches = await status.run("Listening", ({ signal }) => api("identify", { form: { audio }, signal }));
    if (!matches) return;
    const [{ filepath, name, score, problem }] = matches;
    if (problem) status.fail(`${filepath}: ${problem}.`);
    else if (score === null) status.fail("This model has no calibration, so it cannot name anyone. `samevoice calibrate` fits one.");
    else status.say(name ? `${filepath} sounds like ${name}.` : `${filepath} sounds like nobody in the library.`);
  }
  return el("div.card", el("h2", "Who is this?"), audioInput({ title: "Drop a clip to identify", onFiles, status, limits }), status);
}
