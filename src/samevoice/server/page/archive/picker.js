// Choosing one of the archive's people, by name or by ear.
import { api } from "../lib/api.js";
import { button, el, fill, icon } from "../lib/dom.js";
import { counted, titleOf } from "../lib/format.js";
import { latestOnly } from "../lib/work.js";
import { ask, choices } from "../widgets/dialogs.js";
import { sampleButtons } from "./parts.js";

const MOST_OFFERED = 20;

// Those who speak in the recording `stem` come first. With `orNew`, the `id` may be a new person's name, or null.
export function pickPerson({ title, except, stem, orNew = false }) {
  const load = latestOnly();
  const field = el("input", { type: "search", placeholder: "Find a name", ariaLabel: "Find a name", maxLength: 200 });
  const list = el("ul.items");
  let offering = null;

  async function offer(answer) {
    const find = field.value.trim();
    const queries = [stem && { stem, find }, { find, limit: MOST_OFFERED }].filter(Boolean);
    const lists = await load("Loading", ({ signal }) => Promise.all(queries.map((query) => api("archive/people", { query, signal }))));
    if (!lists) return;
    const people = [...new Map(lists.flat().map((person) => [person.id, person])).values()].filter(({ id }) => id !== except);
    const isTyped = ({ label }) => label.toLowerCase() === find.toLowerCase();
    const personRow = (person) => {
      const parts = [el("span.grow.name", titleOf(person)), el("small", counted(person.recordings, "recording"))];
      return el("li", button(parts, () => answer(person), "item"), sampleButtons(person)[0]);
    };
    const newcomer = button([icon("plus"), el("span.name", find ? `Someone new: ${find}` : "Someone new")], () => answer({ id: find || null }), "item");
    const rows = [...people.filter(isTyped), ...people.filter((person) => !isTyped(person))].map(personRow);
    if (orNew && !people.some(isTyped)) rows.splice(find ? rows.length : 0, 0, el("li", newcomer));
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
