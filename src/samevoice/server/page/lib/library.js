// Changes to the library of voices. Each asks before it joins two voices, says how it ended, and can be undone.
import { askName, confirmed } from "../widgets/dialogs.js";
import { say } from "../widgets/toasts.js";
import { refresh } from "./address.js";
import { api } from "./api.js";
import { nameOf } from "./format.js";
import { perform } from "./work.js";

// Whether a voice that is now called `present`, if anything, may get this name.
export async function mayTake(name, present) {
  const holders = await perform("Checking the name", () => api("voices", { query: { name } }));
  if (!holders) return false;
  const [holder] = holders;
  if (!holder || holder.name === present) return true;
  const text = "If this is the same person, the two voices become one. If not, choose another name.";
  return confirmed({ title: `${holder.name} is enrolled already`, text, action: "Same person" });
}

// Sends a change, whose answer `inWords` describes.
export async function change(title, path, options, inWords) {
  const answer = await perform(title, ({ report }) => api(path, { ...options, report }));
  if (!answer) return false;
  const undo = () => change("Undoing", "voices/clips", { method: "PATCH", json: answer.undo }, () => "Undone.");
  say(inWords(answer), answer.undo?.length && undo);
  refresh();
  return true;
}

// Asks for the name of a cluster or of a recording's speaker, and sends it to `path`.
export async function nameVoice(voice, path, fields) {
  const name = await askName(voice, "The voice is enrolled, so that it is recognised next time.");
  if (name && (await mayTake(name, nameOf(voice)))) await change("Enrolling", path, { json: { ...fields, name } }, enrolled);
}

export function enrolled({ name, added, clips, skipped, warnings }) {
  const left = Object.entries(skipped).map(([file, cause]) => `Skipped ${file}: ${cause}.`);
  return [`Enrolled ${name}. Clips: ${added} new, ${clips} in all.`, ...warnings, ...left].join(" ");
}
