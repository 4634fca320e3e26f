// People: everyone in the archive, those in the most recordings first.
import { address, redirect } from "../lib/address.js";
import { api } from "../lib/api.js";
import { button, el, icon, refill } from "../lib/dom.js";
import { counted, duration } from "../lib/format.js";
import { latestOnly } from "../lib/work.js";
import { guessTag } from "../widgets/avatar.js";
import { emptyState } from "../widgets/empty.js";
import { mergePerson, namePerson } from "./corrections.js";
import { pageQuery, pagedList, personAvatar, personFacts, personLink, sampleButtons } from "./parts.js";
import { searchBox } from "./search.js";
import { undoButton } from "./undo.js";

export function peopleView({ limits }) {
  const load = latestOnly();
  const [totals, list, undo] = [el("p.lead", "\u00a0"), el("div.card"), undoButton()];
  const box = searchBox(limits, (find) => redirect("people", { find }));

  async function show(parameters) {
    const { find = "" } = parameters;
    box.show(find);
    undo.show().then((summary) => summary && showTotals(summary));
    const people = await load("Loading", ({ signal }) => api("archive/people", { query: { find, ...pageQuery(parameters) }, signal }));
    if (!people) return;
    const nobody = find ? el("p.muted", "No name holds that text.") : nobodyYet();
    refill(list, people.length ? pagedList(people, personRow, "people", parameters) : nobody);
  }

  function showTotals({ people, recordings, seconds }) {
    totals.textContent = `${counted(people, "person", "people")} in ${counted(recordings, "recording")} · ${duration(seconds)}`;
  }

  const review = el("a.button.primary", { href: address("review") }, "Review suggestions");
  return el("section.view", { show }, el("div.row.wrap", el("div.grow.title", el("h1", "People"), totals), undo, review), box, list);
}

function nobodyYet() {
  const add = el("a.button.primary", { href: address("recordings") }, "Add a recording");
  return emptyState("person", "Nobody is here yet", "People appear as recordings join the archive.", add);
}

function personRow(person) {
  const action = (symbol, text, correct) =>
    button([icon(symbol), text], () => correct(person), "plain", { ariaLabel: `${text} ${person.label}`, focusKey: `${text} ${person.id}` });
  return el(
    "li.person",
    personAvatar(person),
    el("div.grow", el("div.row", personLink(person), guessTag(person)), el("small", personFacts(person))),
    el("div.row.samples", sampleButtons(person)),
    el("div.row", action("pencil", "Name", namePerson), action("merge", "Merge", mergePerson)),
  );
}
