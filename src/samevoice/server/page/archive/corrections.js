// What a user can tell the archive. Each asks what it needs, says how it ended, and resolves to whether it was done.
import { go, refresh } from "../lib/address.js";
import { api } from "../lib/api.js";
import { clock } from "../lib/format.js";
import { perform } from "../lib/work.js";
import { askCount } from "../recording/count.js";
import { askName, confirmed } from "../widgets/dialogs.js";
import { say } from "../widgets/toasts.js";
import { personAddress, personCalled, personFacts } from "./parts.js";
import { pickPerson } from "./picker.js";
import { undo } from "./undo.js";

// `onDone(correction)` shows the new state.
export async function correct(kind, json, onDone = refresh) {
  const correction = await perform("Saving", () => api(`archive/${kind}`, { json }));
  if (!correction) return false;
  say(correction.text, () => undo(correction));
  onDone(correction);
  return true;
}

export async function namePerson(person, onMerged) {
  const name = await askName(person);
  if (!name) return false;
  const holder = await perform("Checking the name", async () => (await personCalled(name)) ?? person);
  if (!holder) return false;
  if (holder.id === person.id) return correct("name", { label: person.id, name });
  const text = `${personFacts(holder)}. If this is the same person, the two become one. If not, choose another name.`;
  const isSame = await confirmed({ title: `${holder.label} is in the archive already`, text, action: "Same person" });
  return isSame && correct("merge", { source: person.id, target: holder.id }, onMerged);
}

export async function mergePerson(person, onMerged) {
  const target = await pickPerson({ title: `Who is ${person.label} the same as?`, except: person.id });
  return target && correct("merge", { source: person.id, target: target.id }, onMerged);
}

export async function forgetPerson({ id, label }) {
  const text =
    "Their name, voiceprints, turns and words are erased from the archive and the files that it wrote. " +
    "This cannot be undone. The recordings themselves stay.";
  if (!(await confirmed({ title: `Forget ${label} for good?`, text, action: "Forget", kind: "danger" }))) return false;
  const outcome = await perform(`Forgetting ${label}`, () => api("archive/forget", { json: { label: id } }));
  if (!outcome) return false;
  const left = outcome.left.length && `These files were edited by hand and left as they are: ${outcome.left.join(", ")}.`;
  say([`Forgot ${label}.`, left, outcome.enrolled && "Their voice is still enrolled: forget it under Voices too."].filter(Boolean).join(" "));
  return true;
}

// A recording of the archive, as `recordingSheet` takes it.
export function archivedRecording(stem) {
  async function give({ start, end }) {
    const person = await pickPerson({ title: `Who speaks from ${clock(start)} to ${clock(end)}?`, stem, orNew: true });
    return person && correct("assign", { stem, start, end, label: person.id });
  }
  async function redo() {
    const speakers = await askCount("The recording is diarized again. Your corrections stay.");
    const json = { stem, speakers: Number(speakers) || null };
    const job = speakers !== null && (await perform("Starting", () => api("archive/recording/again", { json })));
    if (job) go("recording", { job: job.id });
  }
  return { path: "archive/recording", query: { stem }, name: namePerson, addressOf: personAddress, give, redo };
}
