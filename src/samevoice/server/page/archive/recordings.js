// The list of the archive's recordings.
import { address, redirect } from "../lib/address.js";
import { api } from "../lib/api.js";
import { el, refill } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { latestOnly } from "../lib/work.js";
import { pageQuery, pagedList } from "./parts.js";

export const missingTag = ({ missing }) => missing && el("span.tag", "file is gone");

export function recordingList() {
  const load = latestOnly();
  const list = el("div.stack");
  const oninput = () => redirect("recordings", { find: filter.value });
  const filter = el("input", { type: "search", placeholder: "Find a recording", ariaLabel: "Find a recording", oninput });

  async function show(parameters) {
    const { find = "" } = parameters;
    if (filter.value !== find) filter.value = find;
    const recordings = await load("Loading", ({ signal }) => api("archive/recordings", { query: { find, ...pageQuery(parameters) }, signal }));
    const none = el("p.muted", find ? "No recording's name holds that text." : "There are none yet.");
    if (recordings) refill(list, recordings.length ? pagedList(recordings, recordingRow, "recordings", parameters) : none);
  }
  return el("div.card", { show }, el("div.row.spread.wrap", el("h2", "In the archive"), filter), list);
}

function recordingRow(recording) {
  const { stem, name, seconds, speakers } = recording;
  const link = el("a.name", { href: address("recording", { name: stem }), focusKey: stem }, name);
  const who = el("small.name", Object.keys(speakers).join(", ") || "No speech");
  return el("li", el("div.grow", link, who), missingTag(recording), el("small.figure", clock(seconds)));
}
