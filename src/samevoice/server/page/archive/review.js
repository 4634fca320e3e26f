// Review: the pairs that the archive is least sure of, one at a time, by ear and keyboard.
import { address } from "../lib/address.js";
import { api } from "../lib/api.js";
import { backLink, button, el, fill, refill } from "../lib/dom.js";
import { clock, counted } from "../lib/format.js";
import { playInTurn, stopPlaying } from "../lib/player.js";
import { latestOnly } from "../lib/work.js";
import { emptyState } from "../widgets/empty.js";
import { correct } from "./corrections.js";
import { excerptButton, personAvatar, personFacts, personLink } from "./parts.js";
import { undoButton } from "./undo.js";

export function reviewView() {
  const load = latestOnly();
  const [body, undo] = [el("div.stack.roomy"), undoButton()];
  const skipped = new Set();
  let [waiting, keys] = [[], {}];

  async function show() {
    undo.show();
    const limit = 20 + skipped.size;
    keys = {};
    const suggestions = await load("Looking for doubtful pairs", ({ signal }) => api("archive/suggestions", { query: { limit }, signal }));
    if (!suggestions) return;
    waiting = suggestions.filter((each) => !skipped.has(keyOf(each))).sort((a, b) => doubtOf(b) - doubtOf(a));
    draw();
  }

  // The next pair shows at once. The archive is only asked again when this list has run out.
  function next(isSettled) {
    waiting = waiting.slice(1).filter((each) => !isSettled(each));
    stopPlaying();
    if (!waiting.length) return fill(body) && show();
    undo.show();
    draw();
  }

  function draw() {
    if (!waiting.length) {
      const text = skipped.size ? `You skipped ${counted(skipped.size, "pair")}; they come back after a reload.` : "New recordings may bring new questions.";
      return refill(body, el("div.card", emptyState("check", "Nothing is left to review", text)));
    }
    const [suggestion] = waiting;
    const { kind, person, other, stems, samples, other_samples } = suggestion;
    const [label, isPair] = [person.id, kind === "same"];
    const captions = isPair ? [person, other].map(personFacts) : [person.recordings - stems.length, stems.length].map((count) => `In ${counted(count, "recording")}`);
    const sides = [side(person, samples, "1", captions[0]), side(other ?? person, other_samples, "2", captions[1])];
    const touches = (each) => [each.person.id, each.other?.id].some((id) => id && [label, other?.id].includes(id));
    async function answer(route, json) {
      const held = keys;
      keys = {}; // a second press must not answer a pair that has not been seen
      if (!(await correct(route, json, () => next(touches)))) keys = held;
    }
    keys = {
      1: sides[0].play,
      2: sides[1].play,
      y: () => (isPair ? answer("merge", mergeOf(person, other)) : answer("distinguish", { label })),
      n: () => (isPair ? answer("distinguish", { label, other: other.id }) : answer("split", { label, stems })),
      s: () => skipped.add(keyOf(suggestion)) && next(() => false),
    };
    const choice = (text, key, style) => button([text, el("kbd", key.toUpperCase())], () => keys[key]?.(), style, { focusKey: key, ariaKeyShortcuts: key });
    const answers = el("div.row.wrap.answers", choice("Same person", "y", "primary"), choice("Two people", "n"), choice("Skip", "s"));
    const why = isPair ? "The archive has these as two people. Listen: are they one?" : "The archive has these as one person. Listen: is that right?";
    refill(body, el("p.lead", why), el("div.pair", sides), answers);
  }

  addEventListener("keydown", (event) => {
    if (!view.hidden && !event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key.toLowerCase()]?.();
  });
  const view = el("section.view", { show }, el("div.row.spread", backLink("All people", address("people")), undo), el("h1", "Same person?"), body);
  return view;
}

const doubtOf = ({ kind, score }) => (kind === "same" ? score : -score);
const keyOf = ({ person, other }) => `${person.id} ${other?.id}`;

// The one who has a name keeps it.
function mergeOf(a, b) {
  const isNamed = ({ id, label, guessed }) => label !== id && !guessed;
  const [source, target] = isNamed(b) && !isNamed(a) ? [a, b] : [b, a];
  return { source: source.id, target: target.id };
}

function side(person, samples, key, caption) {
  const players = samples.map((sample) => excerptButton(sample));
  const play = () => playInTurn(players);
  const rows = samples.map(({ stem, start }, place) => el("div.chosen", players[place], el("span.grow.name", stem), el("small.figure", clock(start))));
  const title = el("div.grow", el("h2.row", personLink(person)), el("small", caption));
  const listen = button(["Listen", el("kbd", key)], play, "plain", { focusKey: key, ariaKeyShortcuts: key });
  return el("div.card", { play }, el("div.row.who-is", personAvatar(person), title, listen), el("div.stack.tight", rows));
}
