// A waveform over one lane for each speaker, with a playhead and a selected stretch.
import { button, drawing, el, fill, icon, iconButton, oneTabStop, refill } from "../lib/dom.js";
import { clock, colour, titleOf } from "../lib/format.js";

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];
const TICK_PIXELS = 80;
const BAR_PIXELS = 4;
const DRAG_PIXELS = 5;
const MOST_ZOOM = 256;

// `onTurn(turn)` is called when a turn is picked, and `onStretch({ start, end })`, if given, as one is selected.
export function timeline(tape, { onTurn, onStretch }) {
  const { seconds } = tape;
  const percent = (time) => `${(100 * time) / seconds}%`;
  const spanning = ({ start, end }) => ({ "--start": percent(start), "--length": percent(end - start) });
  const playPause = button("", tape.toggle, "round.play.large");
  const [time, ruler, playhead] = [el("span.figure"), el("div.ruler"), el("div.playhead")];
  const [heads, lanes, stretch] = [el("div"), el("div"), el("div")];
  const wave = el("div.wave", { tabIndex: 0, role: "slider", ariaLabel: "Position", ariaValueMin: 0, ariaValueMax: seconds });
  const tracks = el("div.tracks", ruler, wave, lanes, stretch, playhead);
  const scroller = el("div.scroller", { tabIndex: -1 }, tracks);
  let [zoom, peaks, anchor] = [1, [], null];

  function timeAt({ clientX }) {
    const { left, width } = tracks.getBoundingClientRect();
    return seconds * Math.max(0, Math.min((clientX - left) / width, 1));
  }
  const select = (a, b) => onStretch?.({ start: Math.min(a, b), end: Math.max(a, b) });

  tracks.onpointerdown = (pressed) => {
    let dragged = false;
    tracks.onpointermove = (event) => {
      if (!event.buttons || !onStretch || !(dragged ||= Math.abs(event.clientX - pressed.clientX) > DRAG_PIXELS)) return;
      tracks.setPointerCapture(event.pointerId);
      select(timeAt(pressed), timeAt(event));
    };
    tracks.onclick = (event) => dragged || event.target.closest("button") || tape.play(timeAt(event));
  };
  wave.onkeydown = (event) => {
    const [now, step] = [tape.time, event.shiftKey ? 1 : 5];
    const targets = { ArrowLeft: now - step, ArrowRight: now + step, PageDown: now - 60, PageUp: now + 60, Home: 0, End: seconds };
    if (event.key in targets) {
      anchor = event.shiftKey ? (anchor ?? now) : null;
      tape.seek(targets[event.key]);
      if (anchor !== null) select(anchor, tape.time);
    } else if (event.key === " " || event.key === "Enter") tape.toggle();
    else return;
    event.preventDefault();
  };

  function showTape() {
    playhead.style.left = percent(tape.time);
    time.textContent = wave.ariaValueText = `${clock(tape.time)} / ${clock(seconds)}`;
    wave.ariaValueNow = Math.floor(tape.time);
    const x = playhead.offsetLeft - scroller.scrollLeft;
    if (x < 0 || x > scroller.clientWidth) scroller.scrollLeft += x - 0.1 * scroller.clientWidth;
    const action = tape.playing ? "Pause" : "Play";
    if (playPause.ariaLabel !== action) fill(playPause, icon(action.toLowerCase())).ariaLabel = action;
  }

  function lane(speaker, index, turns) {
    const blocks = turns.map((turn) => {
      const span = `${clock(turn.start)} to ${clock(turn.end)}`;
      return button("", () => onTurn(turn), "turn", { ...spanning(turn), title: span, ariaLabel: `Play ${span}`, focusKey: span });
    });
    return el("div.lane", { "--colour": colour(index), role: "toolbar", ariaLabel: titleOf(speaker) }, oneTabStop(blocks));
  }

  function redraw() {
    const width = tracks.clientWidth;
    if (!width) return;
    const step = TICK_SECONDS.find((each) => (each / seconds) * width >= TICK_PIXELS) ?? seconds;
    const ticks = Array.from({ length: Math.floor(seconds / step + 0.5) }, (_, index) => index * step);
    fill(ruler, ticks.map((tick) => el("span", { "--start": percent(tick) }, clock(tick))));
    fill(wave, peaks.length && waveform(peaks, Math.min(peaks.length, Math.ceil(width / BAR_PIXELS))));
  }

  function zoomBy(factor) {
    const middle = (scroller.scrollLeft + scroller.clientWidth / 2) / tracks.clientWidth;
    zoom = Math.max(1, Math.min(zoom * factor, MOST_ZOOM));
    tracks.style.width = `${100 * zoom}%`;
    scroller.scrollLeft = middle * tracks.clientWidth - scroller.clientWidth / 2;
  }

  new ResizeObserver(redraw).observe(tracks);
  tape.addEventListener("change", showTape);
  showTape();
  const zooms = el("div.row", iconButton("minus", "Zoom out", () => zoomBy(0.5)), iconButton("plus", "Zoom in", () => zoomBy(2)));
  const leftColumn = el("div.heads", el("div.transport", playPause), heads);
  const node = el("div.stack", el("div.timeline", leftColumn, scroller), el("div.row.spread", time, zooms));
  return Object.assign(node, {
    showPeaks(given) {
      peaks = given;
      redraw();
    },
    showLanes({ speakers, turns }, headOf) {
      const own = Map.groupBy(turns, (turn) => turn.speaker);
      refill(heads, speakers.map((speaker, index) => el("div.head", { "--colour": colour(index) }, headOf(speaker))));
      refill(lanes, speakers.map((speaker, index) => lane(speaker, index, own.get(speaker.id) ?? [])));
    },
    showStretch: (span) => fill(stretch, span && el("div.stretch", spanning(span))),
  });
}

function waveform(peaks, bars) {
  const outline = Array.from({ length: bars }, (_, bar) => {
    const [start, end] = [bar, bar + 1].map((edge) => Math.floor((edge * peaks.length) / bars));
    const height = Math.max(0.015, ...peaks.slice(start, end));
    return `M${bar} ${-height}h.6V${height}h-.6z`;
  });
  const svg = drawing(`0 -1 ${bars} 2`, outline.join(""));
  svg.setAttribute("preserveAspectRatio", "none");
  return svg;
}
