// Live: who speaks now, from the microphone.
import { button, el, fill, icon } from "../lib/dom.js";
import { clock, colour, duration } from "../lib/format.js";
import { openMicrophone } from "../lib/microphone.js";
import { avatar } from "../widgets/avatar.js";
import { complain } from "../widgets/toasts.js";
import { listen } from "./session.js";

const SHOWN_SECONDS = 60;
const PAUSE_SECONDS = 1;

export function liveView() {
  const [now, time, lanes] = [el("div.now", { ariaLive: "polite" }), el("span.figure.muted"), el("div.timeline.live")];
  const toggle = button("", () => (control ? control.abort() : start()), "primary");
  let [control, speakers] = [null, new Map()];

  async function start() {
    const { signal } = (control = new AbortController());
    const microphone = await openMicrophone();
    if (microphone) {
      speakers = new Map();
      showState();
      onUpdate({ turns: [], settled: 0 });
      await listen(microphone, onUpdate, signal).catch(complain);
    }
    control = null;
    showState();
  }

  function showState() {
    fill(toggle, control ? [icon("stop"), "Stop"] : [icon("microphone"), "Start listening"]);
    document.querySelector('nav [href="#live"]').classList.toggle("listening", Boolean(control));
    showNow([], control ? "Listening…" : "Not listening");
  }

  function showNow(names, otherwise) {
    const text = names.join(" and ") || otherwise;
    if (now.lastChild?.textContent === text) return;
    const faces = names.map((name) => avatar(/^speaker-\d+$/.test(name) ? null : name, speakers.get(name).number));
    fill(now, faces, el(names.length ? "h2.name" : "h2.muted", text));
  }

  function onUpdate({ turns, settled }) {
    for (const { start, end, speaker } of turns) {
      if (!speakers.has(speaker)) speakers.set(speaker, { number: speakers.size, seconds: 0, recent: [] });
      const own = speakers.get(speaker);
      own.seconds += end - start;
      const isContinued = start - own.recent.at(-1)?.end < 0.01;
      own.recent.push({ start: isContinued ? own.recent.pop().start : start, end });
    }
    const first = Math.max(0, settled - SHOWN_SECONDS);
    for (const own of speakers.values()) own.recent = own.recent.filter(({ end }) => end > first);
    const lastEnd = (name) => speakers.get(name).recent.at(-1)?.end ?? -Infinity;
    const latest = Math.max(settled - PAUSE_SECONDS, ...[...speakers.keys()].map(lastEnd));
    showNow([...speakers.keys()].filter((name) => lastEnd(name) >= latest), "Listening…");
    time.textContent = clock(settled);
    drawLanes(first);
  }

  function drawLanes(first) {
    const percent = (seconds) => `${(100 * seconds) / SHOWN_SECONDS}%`;
    const block = ({ start, end }) => el("span.turn", { "--start": percent(start - first), "--length": percent(end - start) });
    const rows = [...speakers].flatMap(([name, { number, seconds, recent }]) => [
      el("div.head", { "--colour": colour(number) }, el("div.grow", el("span.name", name), el("small", duration(seconds)))),
      el("div.lane", { "--colour": colour(number) }, recent.map(block)),
    ]);
    fill(lanes, rows);
  }

  showState();
  return el(
    "section.view",
    el("h1", "Who speaks now?"),
    el("p.lead", "Each voice gets a lane within seconds, and enrolled voices get their names. Nothing is recorded."),
    el("div.card", el("div.row.wrap", now, time, toggle), lanes),
  );
}
