// Person: one person's samples and recordings, and all that can be done about them.
import { address, go, redirect, refresh } from "../lib/address.js";
import { api } from "../lib/api.js";
import { backLink, button, el, fill, icon, refill } from "../lib/dom.js";
import { counted, duration, nameOf, titleOf } from "../lib/format.js";
import { download, latestOnly } from "../lib/work.js";
import { guessTag } from "../widgets/avatar.js";
import { showIfGone } from "../widgets/empty.js";
import { complain, say } from "../widgets/toasts.js";
import { correct, forgetPerson, mergePerson, namePerson } from "./corrections.js";
import { excerptButton, pageQuery, pagedList, personAvatar, personFacts, sampleButtons } from "./parts.js";
import { missingTag } from "./recordings.js";
import { undoButton } from "./undo.js";

export function personView({ limits }) {
  const load = latestOnly();
  const [body, undo] = [el("div.stack.roomy"), undoButton()];
  let [shown, ticked] = [null, new Set()];

  async function show(parameters) {
    const { id: label } = parameters;
    if (label !== shown) {
      [shown, ticked] = [label, new Set()];
      fill(body);
    }
    undo.show();
    const both = ({ signal }) =>
      Promise.all([
        api("archive/person", { query: { label }, signal }),
        api("archive/recordings", { query: { label, ...pageQuery(parameters) }, signal }),
      ]);
    const answers = await load("Loading", both, { onFailure: showIfGone(body, "This person is not in the archive") });
    if (answers) refill(body, head(answers[0]), recordingsCard(...answers, parameters));
  }

  function head(person) {
    const { id, label } = person;
    const follow = (correction) => (view.hidden ? refresh() : go("person", { id: correction.person }));
    async function downloadClips() {
      const isSaved = await download(`${label}.zip`, "archive/clips", { label: id });
      if (isSaved && person.seconds > 60 * limits.clip_minutes) say(`The file has the surest ${limits.clip_minutes} minutes of ${label}.`);
    }
    const action = (symbol, text, onclick, focusKey = text) => button([icon(symbol), text], onclick, "plain", { focusKey });
    const actions = el(
      "div.row.wrap",
      action("pencil", person.guessed ? "Confirm or change" : nameOf(person) ? "Rename" : "Name", () => namePerson(person, follow), "Name"),
      action("merge", "Merge", () => mergePerson(person, follow)),
      el("a.button", { href: address("search", { name: label }) }, icon("search"), "All turns"),
      action("download", "Clips", downloadClips),
      button("Forget", async () => (await forgetPerson(person)) && (view.hidden ? refresh() : redirect("people")), "danger"),
    );
    const title = el("div.grow", el("div.row", el("h1", titleOf(person)), guessTag(person)), el("p.muted", personFacts(person)));
    return el("div.card.profile", el("div.row.wrap", personAvatar(person), title, el("div.row.samples", sampleButtons(person))), actions);
  }

  function recordingsCard(person, recordings, parameters) {
    async function split() {
      if (!ticked.size) return complain("Tick the recordings in which this is someone else first.");
      if (await correct("split", { label: person.id, stems: [...ticked] })) ticked.clear();
    }
    function recordingRow(recording) {
      const { stem, name, speakers, sample } = recording;
      const onchange = ({ target }) => (target.checked ? ticked.add(stem) : ticked.delete(stem));
      const ariaLabel = `Someone else in ${name}`;
      const tick = el("input", { type: "checkbox", checked: ticked.has(stem), onchange, ariaLabel, focusKey: ariaLabel });
      const link = el("a.name", { href: address("recording", { name: stem, at: sample?.start }) }, name);
      const facts = el("small", `${duration(speakers[person.label])} of talk `, missingTag(recording));
      return el("li", canSplit && tick, el("div.grow", link, facts), sample && !recording.missing && excerptButton(sample));
    }
    const canSplit = person.recordings > 1;
    const advice = canSplit && el("small", "Someone else in some of them? Tick those, and split them off.");
    const heading = el("div.grow", el("h2", counted(person.recordings, "recording")), advice);
    const splitOff = canSplit && button("Split off", split, "plain", { focusKey: "Split" });
    return el("div.card", el("div.row.wrap", heading, splitOff), pagedList(recordings, recordingRow, "person", parameters));
  }

  const view = el("section.view", { show }, el("div.row.spread", backLink("All people", address("people")), undo), body);
  return view;
}
