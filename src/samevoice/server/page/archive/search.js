// Search: where a person speaks, by their name or by a clip of their voice.
import { address, go } from "../lib/address.js";
import { api } from "../lib/api.js";
import { button, el, fill, icon, refill } from "../lib/dom.js";
import { capitalised, clock, counted, duration } from "../lib/format.js";
import { playInTurn } from "../lib/player.js";
import { keepQuery, keptQuery } from "../lib/queries.js";
import { latestOnly } from "../lib/work.js";
import { audioInput, chosenFile } from "../widgets/audio-input.js";
import { emptyState, showIfGone } from "../widgets/empty.js";
import { PAGE_ROWS, excerptButton, pagedList, personAddress, personCalled } from "./parts.js";
import { missingTag } from "./recordings.js";

const MOST_HITS = 1000;
const MOST_OFFERED = 20;

// Enter searches for the name, and `onTyping(text)` hears each letter before that.
export function searchBox(limits, onTyping) {
  const field = el("input", { type: "search", placeholder: "Type a name, or give a clip", ariaLabel: "Name to search for", maxLength: 200 });
  field.oninput = () => onTyping?.(field.value);
  function onsubmit(event) {
    event.preventDefault();
    if (field.value.trim()) go("search", { name: field.value.trim() });
  }
  const onFiles = async ([file]) => go("search", { query: await keepQuery(file) });
  const box = audioInput({ title: "Search", onFiles, limits, lead: el("form.row.grow", { onsubmit }, icon("search"), field) });
  box.classList.add("search");
  return Object.assign(box, { show: (text) => field.value === text || (field.value = text) });
}

export function searchView({ limits, calibrated }) {
  const load = latestOnly();
  const [box, results] = [searchBox(limits), el("div.stack.roomy")];
  let asked = null;

  async function show(parameters) {
    const { name = "", query } = parameters;
    if (asked !== (asked = address("search", { name, query }))) {
      box.show(name);
      fill(results);
    }
    if (!name && !query) return;
    const onFailure = showIfGone(results, "Nothing was found");
    const content = await load("Searching", (watch) => (query ? byVoice : byName)(parameters, watch), { cancellable: true, onFailure });
    if (content) refill(results, content);
  }

  const lead = "Find everywhere that someone speaks in the archive: by their name, by a clip, or with your microphone.";
  const caveat = "This model has no calibration, so a clip finds nobody until the archive has enough people to learn from.";
  return el("section.view", { show }, el("h1", "Search"), el("p.lead", lead), box, !calibrated && el("p.note.warn", caveat), results);
}

async function byVoice(parameters, watch) {
  const audio = keptQuery(parameters.query);
  const hits = await api("search", { form: { audio, limit: MOST_HITS }, ...watch });
  return [el("div.card", chosenFile(audio), hitList(hits, parameters))];
}

// Part of a name will do, and so will a name in other letters' case.
async function byName(parameters, { signal }) {
  const { name } = parameters;
  const named = await personCalled(name, signal);
  const people = named ? [named] : await api("archive/people", { query: { find: name, limit: MOST_OFFERED }, signal });
  if (people.length > 1) {
    const offers = people.map(({ label }) => el("a.button", { href: address("search", { name: label }) }, el("span.name", label)));
    return el("div.card", el("h2", "Whom do you mean?"), el("div.row.wrap.offers", offers));
  }
  const hits = await api("search", { form: { name: people[0]?.id ?? name, limit: MOST_HITS }, signal });
  return el("div.card", hitList(hits, parameters));
}

function hitList(hits, parameters) {
  if (!hits.length) return emptyState("search", "Nobody in the archive", "No voice there is near enough to be this person's.");
  const first = PAGE_ROWS * ((parameters.page ?? 1) - 1);
  const recordings = new Set(hits.map(({ stem }) => stem));
  const found = `${hits.length === MOST_HITS ? "The best " : ""}${counted(hits.length, "turn")} in ${counted(recordings.size, "recording")}`;
  const playAll = button("Play all", () => playInTurn(node.querySelectorAll(".play")), "link");
  const node = el("div.stack", el("div.row.spread", el("h2", found), playAll), pagedList(hits.slice(first), hitRow, "search", parameters));
  return node;
}

function hitRow(hit) {
  const { stem, name, start, end, speaker, words, missing } = hit;
  const where = el("a.name", { href: address("recording", { name: stem, at: start }) }, `${name} at ${clock(start)} · ${duration(end - start)}`);
  const who = el("a.name", { href: personAddress({ id: speaker }) }, speaker);
  const howSure = words && el("small.sure", capitalised(words));
  return el("li.hit", !missing && excerptButton(hit), el("div.grow", who, el("small.row", where, missingTag(hit))), howSure);
}
