// What is said, line by line; without a transcript, the turns. The line that plays is marked.
import { button, el, oneTabStop, refill } from "../lib/dom.js";
import { clock, colour, duration, titleOf } from "../lib/format.js";

// `beside` stands next to the heading.
export function transcript(tape, onLine, beside) {
  const [heading, list] = [el("h2"), el("ol.lines")];
  let [lines, controls, current] = [[], [], null];

  tape.addEventListener("change", () => {
    const now = controls[lines.findLastIndex(({ start, end }) => start <= tape.time && tape.time < end)];
    if (now === current) return;
    if (current) current.ariaCurrent = null;
    if ((current = now)) now.ariaCurrent = "true";
    if (now && !list.matches(":hover")) list.scrollTop = now.parentNode.offsetTop - list.clientHeight / 3;
  });

  function show({ speakers, turns, cues }) {
    const whoIs = (speaker, index) => [el("span.dot", { "--colour": colour(index) }), el("span.name", titleOf(speaker))];
    lines = cues ?? turns;
    controls = lines.map((line) => {
      const place = speakers.findIndex(({ id }) => id === line.speaker);
      const who = el("span.who", place >= 0 && whoIs(speakers[place], place));
      const what = cues ? el("span.said", { dir: "auto" }, line.text) : el("small", duration(line.end - line.start));
      return button([el("small.figure", clock(line.start)), who, what], () => onLine(line), "item", { focusKey: `Line at ${line.start}` });
    });
    heading.textContent = cues ? "Transcript" : "Turns";
    node.hidden = !lines.length;
    refill(list, oneTabStop(controls).map((control) => el("li", control)));
  }
  const node = el("div.card", { show }, el("div.row.spread.wrap", heading, beside), list);
  return node;
}
