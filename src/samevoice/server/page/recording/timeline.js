// A waveform over one lane for each speaker, with a playhead. The sound comes from the user's own file.
import { button, drawing, el, fill, icon, iconButton } from "../lib/dom.js";
import { clock, colour, duration } from "../lib/format.js";
import { UNPLAYABLE, claimPlayback } from "../lib/player.js";
import { editName } from "../widgets/name-editor.js";

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];
const TICK_PIXELS = 80;
const BAR_PIXELS = 4;
const MOST_ZOOM = 64;

// `enrol(label, name)` resolves to the name if it worked.
export function timeline(file, { seconds, speakers, turns }, peaks, enrol, status) {
  const audio = new Audio(URL.createObjectURL(file));
  const percent = (time) => `${(100 * time) / seconds}%`;
  const pause = () => audio.pause();
  let zoom = 1;

  function play(from = audio.ended ? 0 : audio.currentTime) {
    claimPlayback(pause);
    audio.currentTime = from;
    audio.play().catch((error) => error.name === "AbortError" || status.fail(UNPLAYABLE));
  }
  const toggle = () => (audio.paused ? play() : pause());

  const playPause = el("button.round.play.large", { type: "button", onclick: toggle });
  const [time, ruler, playhead, editor] = [el("span.figure"), el("div.ruler"), el("div.playhead"), el("div")];
  const wave = el("div.wave", { tabIndex: 0, role: "slider", ariaLabel: "Position", ariaValueMin: 0, ariaValueMax: seconds });
  const tracks = el("div.tracks", ruler, wave, speakers.map(lane), playhead);
  const scroller = el("div.scroller", { tabIndex: -1 }, tracks);

  tracks.onclick = (event) => {
    const { left, width } = tracks.getBoundingClientRect();
    if (!event.target.closest("button")) play((seconds * (event.clientX - left)) / width);
  };
  wave.onkeydown = (event) => {
    const now = audio.currentTime;
    const targets = { ArrowLeft: now - 5, ArrowRight: now + 5, PageDown: now - 60, PageUp: now + 60, Home: 0, End: seconds };
    if (event.key in targets) audio.currentTime = Math.max(0, targets[event.key]);
    else if (event.key === " " || event.key === "Enter") toggle();
    else return;
    event.preventDefault();
  };

  function showTime() {
    const now = Math.min(audio.currentTime, seconds);
    playhead.style.left = percent(now);
    time.textContent = wave.ariaValueText = `${clock(now)} / ${clock(seconds)}`;
    wave.ariaValueNow = Math.floor(now);
    const x = playhead.offsetLeft - scroller.scrollLeft;
    if (x < 0 || x > scroller.clientWidth) scroller.scrollLeft += x - 0.1 * scroller.clientWidth;
  }
  function showPlaying() {
    fill(playPause, icon(audio.paused ? "play" : "pause")).ariaLabel = audio.paused ? "Play" : "Pause";
  }
  audio.ontimeupdate = showTime;
  audio.onplay = audio.onpause = showPlaying;

  function lane({ speaker }, index) {
    const own = turns.filter((turn) => turn.speaker === speaker);
    const blocks = own.map(({ start, end }, place) => {
      const span = `${clock(start)} to ${clock(end)}`;
      const looks = { "--start": percent(start), "--length": percent(end - start), title: span, ariaLabel: `Play ${span}` };
      return el("button.turn", { type: "button", tabIndex: place ? -1 : 0, onclick: () => play(start), ...looks });
    });
    // One stop for Tab in each lane; the arrows go from turn to turn.
    const onkeydown = ({ key, target }) => ({ ArrowLeft: target.previousSibling, ArrowRight: target.nextSibling })[key]?.focus();
    return el("div.lane", { "--colour": colour(index), role: "toolbar", ariaLabel: speaker, onkeydown }, blocks);
  }

  function laneHead({ speaker, seconds: talk }, index) {
    const name = el("span.name", speaker);
    async function save(given) {
      const accepted = await enrol(name.textContent, given);
      if (accepted) name.textContent = tracks.querySelectorAll(".lane")[index].ariaLabel = accepted;
      return accepted;
    }
    const rename = () => editName(head, { label: `Name for ${name.textContent}`, action: "Enrol", save, within: editor });
    const dot = el("span.dot", { "--colour": colour(index) });
    const head = button([dot, el("span.grow", name, el("small", duration(talk))), icon("pencil")], rename, "item");
    head.title = "Name this speaker";
    return head;
  }

  function redraw() {
    const width = tracks.clientWidth;
    if (!width) return;
    const step = TICK_SECONDS.find((each) => (each / seconds) * width >= TICK_PIXELS) ?? seconds;
    const ticks = Array.from({ length: Math.floor(seconds / step + 0.5) }, (_, index) => index * step);
    fill(ruler, ticks.map((tick) => el("span", { "--start": percent(tick) }, clock(tick))));
    fill(wave, waveform(peaks, Math.min(peaks.length, Math.ceil(width / BAR_PIXELS))));
  }
  new ResizeObserver(redraw).observe(tracks);

  function zoomBy(factor) {
    const middle = (scroller.scrollLeft + scroller.clientWidth / 2) / tracks.clientWidth;
    zoom = Math.max(1, Math.min(zoom * factor, MOST_ZOOM));
    tracks.style.width = `${100 * zoom}%`;
    scroller.scrollLeft = middle * tracks.clientWidth - scroller.clientWidth / 2;
  }

  showTime();
  showPlaying();
  const zooms = el("div.row", iconButton("minus", "Zoom out", () => zoomBy(0.5)), iconButton("plus", "Zoom in", () => zoomBy(2)));
  const heads = el("div.heads", el("div.transport", playPause), speakers.map(laneHead));
  const node = el("div.stack", el("div.timeline", heads, scroller), editor, el("div.row.spread", time, zooms));
  return Object.assign(node, { release: () => URL.revokeObjectURL(audio.src) });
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
