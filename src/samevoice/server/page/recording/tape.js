// Plays a recording that the server holds, a piece at a time, so that any length and format starts at once.
import { claimPlayback } from "../lib/player.js";
import { complain } from "../widgets/toasts.js";

const FIRST_PIECE_SECONDS = 5;
const PIECE_SECONDS = 20;
const TICK_MS = 50;
let context = null;

// It sends "change" whenever `time` or `playing` has changed.
export class Tape extends EventTarget {
  time = 0;
  #run = null;

  // `load(start, end, signal)` gives that stretch as a Blob.
  constructor(seconds, load) {
    super();
    Object.assign(this, { seconds, load });
  }

  get playing() {
    return this.#run !== null;
  }

  toggle = () => (this.playing ? this.pause() : this.play(this.time < this.seconds - 0.1 ? this.time : 0));

  pause = () => {
    this.#run?.abort();
    this.#run = null;
    this.#moveTo(this.time);
  };

  seek(time) {
    if (this.playing) this.play(time);
    else this.#moveTo(time);
  }

  async play(from, to = this.seconds) {
    claimPlayback(this.pause);
    this.#run?.abort();
    const { signal } = (this.#run = new AbortController());
    this.#moveTo(from);
    try {
      await this.#sound(to, signal);
    } catch (error) {
      if (!signal.aborted) complain(error);
    }
    if (!signal.aborted) this.pause();
  }

  // Each piece is fetched while the one before it plays, and starts on the sample after that one's last.
  async #sound(to, signal) {
    context ??= new AudioContext();
    await context.resume();
    let [start, length, due, earlier] = [this.time, FIRST_PIECE_SECONDS, 0, null];
    const ticking = setInterval(() => due && this.#moveTo(Math.max(this.time, start - Math.max(0, due - context.currentTime))), TICK_MS);
    signal.addEventListener("abort", () => clearInterval(ticking));
    while (to - start > 0.02) {
      const end = Math.min(start + length, to);
      const buffer = await context.decodeAudioData(await (await this.load(start, end, signal)).arrayBuffer());
      signal.throwIfAborted();
      const piece = new AudioBufferSourceNode(context, { buffer });
      const ended = new Promise((resolve) => (piece.onended = resolve));
      piece.connect(context.destination);
      piece.start((due = Math.max(due, context.currentTime)));
      signal.addEventListener("abort", () => piece.stop());
      [start, length, due] = [end, PIECE_SECONDS, due + buffer.duration];
      await earlier;
      earlier = ended;
    }
    await earlier;
  }

  #moveTo(time) {
    this.time = Math.max(0, Math.min(time, this.seconds));
    this.dispatchEvent(new Event("change"));
  }
}
