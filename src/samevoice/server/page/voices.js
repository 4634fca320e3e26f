// Voices: the library.
import { api } from "./lib/api.js";
import { button, el, fill, iconButton, refill } from "./lib/dom.js";
import { counted, duration } from "./lib/format.js";
import { change, enrolled, mayTake } from "./lib/library.js";
import { latestOnly } from "./lib/work.js";
import { audioInput, chosenFile } from "./widgets/audio-input.js";
import { avatar } from "./widgets/avatar.js";
import { askText, confirmed } from "./widgets/dialogs.js";
import { emptyState } from "./widgets/empty.js";
import { complain } from "./widgets/toasts.js";

const MOST_SHOWN = 200;

export function voicesView({ limits }) {
  const load = latestOnly();
  const [list, heading] = [el("div"), el("h2", "Library")];
  const filter = el("input", { type: "search", placeholder: "Find a name", ariaLabel: "Find a name", hidden: true, oninput: draw });
  let voices = [];

  async function show() {
    const loaded = await load("Loading", ({ signal }) => api("voices", { signal }));
    if (!loaded) return;
    voices = loaded;
    heading.textContent = voices.length ? counted(voices.length, "voice") : "Library";
    filter.hidden = voices.length < 10 && !filter.value;
    draw();
  }

  function draw() {
    const found = voices.filter(({ name }) => name.toLowerCase().includes(filter.value.toLowerCase()));
    const advice = "Enrol someone here, or name a cluster of the collection or a speaker of a recording.";
    refill(
      list,
      !voices.length && emptyState("person", "Nobody is enrolled yet", advice),
      el("ul.items", found.slice(0, MOST_SHOWN).map(voiceRow)),
      voices.length && !found.length && el("p.muted", "No name holds that text."),
      found.length > MOST_SHOWN && el("p.muted", `And ${found.length - MOST_SHOWN} more: type a name to find them.`),
    );
  }

  return el(
    "section.view",
    { show },
    el("h1", "Voices"),
    el("p.lead", "Enrolled people are named wherever they are heard. Only voiceprints are kept, never audio."),
    el("div.split", el("div.card", el("div.row.spread", heading, filter), list), el("div.stack", enrolCard(limits), identifyCard(limits))),
  );
}

function voiceRow({ name, clips, speech_seconds }, index) {
  async function rename() {
    const to = await askText({ title: `Rename ${name}`, label: "New name", value: name, action: "Save" });
    if (!to || to === name || !(await mayTake(to, name))) return;
    change("Saving", "voices", { method: "PATCH", query: { name }, json: { name: to, merge: true } }, () => `Renamed ${name} to ${to}.`);
  }
  async function forget() {
    const text = "Their voiceprints are erased from the library for good.";
    const question = { title: `Forget ${name}?`, text, action: "Forget", kind: "danger" };
    if (await confirmed(question)) change("Forgetting", "voices", { method: "DELETE", query: { name } }, () => `Forgot ${name}.`);
  }
  const action = (label, onclick, kind) => button(label, onclick, kind, { ariaLabel: `${label} ${name}`, focusKey: `${label} ${name}` });
  const facts = `${counted(clips, "clip")} · ${duration(speech_seconds)} of speech`;
  const actions = el("div.row", action("Rename", rename), action("Forget", forget, "danger"));
  return el("li.wrap", avatar(name, index), el("div.grow", el("div.name", name), el("small", facts)), actions);
}

function enrolCard(limits) {
  let waiting = [];
  const field = el("input", { maxLength: 200, placeholder: "Name", ariaLabel: "Name" });
  const chosen = el("div.stack.tight");

  function hold(files) {
    waiting = files;
    const remove = (file) => iconButton("close", `Remove ${file.name}`, () => hold(waiting.filter((each) => each !== file)));
    refill(chosen, files.map((file) => chosenFile(file, remove(file))));
  }
  // The form is emptied at once, so that the next person's clips can be chosen meanwhile.
  async function onsubmit(event) {
    event.preventDefault();
    const [name, audio] = [field.value.trim(), waiting];
    if (!audio.length || !name) return complain("Give a name, and choose or record at least one clip.");
    field.value = "";
    hold([]);
    if ((await mayTake(name)) && (await change(`Enrolling ${name}`, "voices", { form: { name, audio } }, enrolled))) return;
    if (field.value || waiting.length) return; // one person's clips must not join another's
    field.value = name;
    hold(audio);
  }
  const input = audioInput({ title: "Drop clips of one person", multiple: true, onFiles: (files) => hold([...waiting, ...files]), limits });
  return el("div.card", el("h2", "Enrol"), input, chosen, el("form.row", { onsubmit }, field, el("button.primary", "Enrol")));
}

function identifyCard(limits) {
  const ask = latestOnly();
  const result = el("div", { ariaLive: "polite" });

  async function onFiles([file]) {
    fill(result);
    const sentence = await ask("Listening", async (watch) => {
      if (!(await api("voices")).length) return "Nobody is enrolled, so there is no name to give.";
      const [{ name, score, problem }] = await api("identify", { form: { audio: file }, ...watch });
      if (problem) throw new Error(`${file.name}: ${problem}.`);
      if (score === null) throw new Error("This model has no calibration, so it names nobody until more people are enrolled.");
      return `${file.name} sounds like ${name ?? "nobody in the library"}.`;
    });
    if (sentence) fill(result, el("p.note", sentence)).scrollIntoView({ block: "nearest" });
  }
  return el("div.card", el("h2", "Who is this?"), audioInput({ title: "Drop a clip to identify", onFiles, limits }), result);
}
