// Choosing one of the archive's people, by name or by ear.
import { api } from "../lib/api.js";
import { button, el, fill, icon } from "../lib/dom.js";
import { counted, titleOf } from "../lib/format.js";
import { latestOnly } from "../lib/work.js";
import { ask, choices } from "../widgets/dialogs.js";
import { personCalled, sampleButtons } from "./parts.js";

const MOST_OFFERED = 20;

// Those who speak in the recording `stem` come first. With `orNew`, the `id` may be a new person's name, or null.
export function pickPerson({ title, except, stem, orNew = false }) {
  const load = latestOnly();
  const field = el("input", { type: "search", placeholder: "Find a name", ariaLabel: "Find a name", maxLength: 200 });
  const list = el("ul.items");
  let offering = null;

  async function offer(answer) {
    const find = field.value.trim();
    const lists = await load("Loading", ({ signal }) =>
      Promise.all([
        find && personCalled(find, signal),
        stem && api("archive/people", { query: { stem, find }, signal }),
        api("archive/people", { query: { find, limit: MOST_OFFERED }, signal }),
      ]),
    );
    if (!lists) return;
    const people = new Map(lists.flat().filter(Boolean).map((person) => [person.id, person]));
    people.delete(except);
    const personRow = (person) => {
      const parts = [el("span.grow.name", titleOf(person)), el("small", counted(person.recordings, "recording"))];
      return el("li", button(parts, () => answer(person), "item"), sampleButtons(person)[0]);
    };
    const newName = el("span.name", find ? `Someone new: ${find}` : "Someone new");
    const newcomer = button([icon("plus"), newName], () => answer({ id: find || null }), "item");
    const rows = [...people.values()].map(personRow);
    if (orNew && !lists[0]) rows.splice(find ? rows.length : 0, 0, el("li", newcomer));
    fill(list, rows.length ? rows : el("li.muted", "Nobody else has such a name."));
  }

  function content(answer) {
    field.oninput = () => (offering = offer(answer));
    field.oninput();
    return [field, list, choices(answer)];
  }
  // Enter takes the first that is offered for what was typed.
  async function submit() {
    await offering;
    if (field.value.trim()) list.querySelector(".item")?.click();
  }
  return ask({ title, content, submit });
}
