// The selected stretch: its times, to adjust or type, and the way to give it to another person.
import { button, el, icon, iconButton } from "../lib/dom.js";
import { preciseClock, secondsOf } from "../lib/format.js";
import { complain } from "../widgets/toasts.js";

const FIRST_SECONDS = 3;

// `give(stretch)` resolves to whether it was given away.
export function selectionBar(tape, onChange, give) {
  let stretch = null;
  const fields = { start: field("start", "From"), end: field("end", "To") };

  function field(edge, ariaLabel) {
    function onchange() {
      const changed = { ...stretch, [edge]: Math.min(secondsOf(fields[edge].value), tape.seconds) };
      if (Number.isNaN(changed[edge])) complain("Type a time in seconds, or as 1:05.5.");
      select(Number.isNaN(changed[edge]) ? stretch : changed);
    }
    return el("input.figure", { ariaLabel, onchange, autocomplete: "off" });
  }

  function select(given) {
    const hadFocus = node.contains(document.activeElement);
    stretch = given;
    [idle.hidden, bar.hidden] = [Boolean(given), !given];
    if (given) for (const edge of ["start", "end"]) fields[edge].value = preciseClock(given[edge]);
    if (hadFocus && !document.activeElement.checkVisibility()) (given ? fields.start : begin).focus();
    onChange(given);
  }

  async function giveAway() {
    if (stretch.start >= stretch.end) complain("The stretch must end after it starts.");
    else if (await give(stretch)) select(null);
  }

  const begin = button("Select from here", () => select({ start: tape.time, end: Math.min(tape.time + FIRST_SECONDS, tape.seconds) }));
  const idle = el("div.row.wrap", el("p.grow.muted", "Wrong speaker? Pick a turn, or drag across the waveform."), begin);
  const bar = el(
    "div.row.wrap",
    { hidden: true },
    button(icon("play"), () => tape.play(stretch.start, stretch.end), "round.play", { ariaLabel: "Play the selection" }),
    el("div.row.times", fields.start, "to", fields.end),
    button("Give to…", giveAway, "primary"),
    iconButton("close", "Clear the selection", () => select(null)),
  );
  const node = el("div.selection", { role: "group", ariaLabel: "Selection", select }, idle, bar);
  return node;
}
