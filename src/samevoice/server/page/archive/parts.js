// How the archive's people and their speech are shown, in any view.
import { address } from "../lib/address.js";
import { api, blob } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { clock, counted, duration, nameOf, titleOf } from "../lib/format.js";
import { playButton } from "../lib/player.js";
import { avatar } from "../widgets/avatar.js";

const LONGEST_EXCERPT_SECONDS = 30;
export const PAGE_ROWS = 50;

// By their whole name or id; null if there is nobody.
export const personCalled = (label, signal) =>
  api("archive/person", { query: { label }, signal }).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

export const personAddress = ({ id }) => address("person", { id });
export const personLink = (person) => el("a.name", { href: personAddress(person), focusKey: person.id }, titleOf(person));
export const personAvatar = (person) => avatar(nameOf(person), Number(person.id.split("-").pop()));
export const personFacts = ({ recordings, seconds }) => `${counted(recordings, "recording")} · ${duration(seconds)} of talk`;

export function excerptButton({ stem, start, end }, name = `${stem} at ${clock(start)}`) {
  const query = { stem, start, end: Math.min(end, start + LONGEST_EXCERPT_SECONDS) };
  return Object.assign(playButton(name, () => blob("archive/recording/audio", { query })), { title: `${stem} at ${clock(start)}` });
}

export const sampleButtons = ({ label, samples }) => samples.map((sample, place) => excerptButton(sample, `sample ${place + 1} of ${label}`));

// The rows of one page, and one more that tells whether another follows.
export const pageQuery = ({ page = 1 }) => ({ offset: PAGE_ROWS * (page - 1), limit: PAGE_ROWS + 1 });

export function pagedList(rows, rowOf, view, parameters) {
  const page = Number(parameters.page ?? 1);
  const toTop = () => list.scrollIntoView({ block: "start" });
  const link = (text, to) => el("a.button", { href: address(view, { ...parameters, page: to }), focusKey: text, onclick: toTop }, text);
  const links = [page > 1 && link("Previous", page - 1), rows.length > PAGE_ROWS && link("Next", page + 1)];
  const list = el("ul.items", rows.slice(0, PAGE_ROWS).map(rowOf));
  return [list, links.some(Boolean) && el("div.row.end", el("small.grow", `Page ${page}`), links)];
}
