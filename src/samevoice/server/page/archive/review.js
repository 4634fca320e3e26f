// Review: the pairs that the archive is least sure of, one at a time, by ear and keyboard.
import { address, go } from "../lib/address.js";
import { api } from "../lib/api.js";
import { backLink, button, el, fill, refill } from "../lib/dom.js";
import { clock, counted, nameOf } from "../lib/format.js";
import { playInTurn, stopPlaying } from "../lib/player.js";
import { latestOnly } from "../lib/work.js";
import { emptyState } from "../widgets/empty.js";
import { say } from "../widgets/toasts.js";
import { correct } from "./corrections.js";
import { excerptButton, personAvatar, personFacts, personLink } from "./parts.js";
import { undoButton } from "./undo.js";

const ASKED_AT_ONCE = 20;

export function reviewView() {
  const load = latestOnly();
  const [body, undo] = [el("div.stack.roomy"), undoButton()];
  const skipped = new Set();
  let [waiting, isBusy] = [[], false];

  async function show() {
    undo.show();
    isBusy = true;
    const query = { limit: ASKED_AT_ONCE + skipped.size };
    const suggestions = await load("Looking for doubtful pairs", ({ signal }) => api("archive/suggestions", { query, signal }));
    if (!suggestions) return;
    waiting = suggestions.map(question).filter(({ people }) => !skipped.has(people.join()));
    waiting.sort((a, b) => b.doubt - a.doubt);
    draw();
  }

  // The next question shows at once. The archive is only asked again when this list has run out.
  function goOn(rest) {
    stopPlaying();
    waiting = rest;
    if (waiting.length) draw();
    else fill(body);
    (waiting.length ? undo.show : show)();
  }

  // A second press must not answer a question that has not been seen.
  async function answer([kind, json]) {
    if (isBusy) return;
    isBusy = true;
    const isAboutOthers = ({ people }) => people.every((id) => !waiting[0].people.includes(id));
    if (!(await correct(kind, json, () => goOn(waiting.filter(isAboutOthers))))) isBusy = false;
  }

  function skip() {
    if (isBusy) return;
    skipped.add(waiting[0].people.join());
    goOn(waiting.slice(1));
  }

  function draw() {
    isBusy = false;
    if (!waiting.length) {
      const text = skipped.size ? "What you skipped comes back after a reload." : "New recordings may bring new questions.";
      return refill(body, el("div.card", emptyState("check", "Nothing is left to review", text)));
    }
    const [{ text, sides, yes, no }] = waiting;
    const part = () => (no ? answer(no) : partByHand(sides[1]));
    const answers = [keyed("Same person", "Y", () => answer(yes), "primary"), keyed("Two people", "N", part), keyed("Skip", "S", skip)];
    refill(body, el("p.lead", text), el("div.pair", sides.map(sideCard)), el("div.row.wrap.answers", answers));
  }

  addEventListener("keydown", ({ key, repeat, ctrlKey, metaKey, altKey }) => {
    if (view.hidden || repeat || ctrlKey || metaKey || altKey) return;
    [...body.querySelectorAll("button")].find((each) => each.ariaKeyShortcuts === key.toUpperCase())?.click();
  });
  const top = el("div.row.spread", backLink("All people", address("people")), undo);
  const view = el("section.view", { show }, top, el("h1", "Same person?"), body);
  return view;
}

// A suggestion as two sides to hear, and the correction that each answer makes.
function question({ kind, person, other, score, stems, samples, other_samples }) {
  const label = person.id;
  if (kind === "two") {
    const among = (count) => (stems.length ? `In ${counted(count, "recording")}` : "In the same recordings");
    return {
      text: "The archive has these as one person. Listen: is that right?",
      people: [label],
      doubt: -score,
      sides: [[person, samples, among(person.recordings - stems.length)], [person, other_samples, among(stems.length)]],
      yes: ["distinguish", { label }],
      no: stems.length && ["split", { label, stems }],
    };
  }
  const isNamed = (each) => nameOf(each) && !each.guessed;
  const [source, target] = isNamed(other) && !isNamed(person) ? [label, other.id] : [other.id, label]; // a name stays
  return {
    text: "The archive has these as two people. Listen: are they one?",
    people: [label, other.id],
    doubt: score,
    sides: [[person, samples, personFacts(person)], [other, other_samples, personFacts(other)]],
    yes: ["merge", { source, target }],
    no: ["distinguish", { label, other: other.id }],
  };
}

// Two voices that share all their recordings cannot be split by recording.
function partByHand([, [{ stem, start }]]) {
  go("recording", { name: stem, at: start });
  say("Both speak in this recording. Give the second voice's turns to someone else.");
}

function sideCard([person, samples, caption], side) {
  const players = samples.map((sample) => excerptButton(sample));
  const row = ({ stem, start }, place) => el("div.chosen", players[place], el("span.grow.name", stem), el("small.figure", clock(start)));
  const title = el("div.grow", el("h2.row", personLink(person)), el("small", caption));
  const listen = keyed("Listen", String(side + 1), () => playInTurn(players));
  return el("div.card", el("div.row.who-is", personAvatar(person), title, listen), el("div.stack.tight", samples.map(row)));
}

const keyed = (text, key, onclick, kind) => button([text, el("kbd", key)], onclick, kind, { focusKey: key, ariaKeyShortcuts: key });
