// One sound at a time, anywhere on the page.
import { complain } from "../widgets/toasts.js";
import { el, icon } from "./dom.js";

let current = null;

export function stopPlaying() {
  current?.stop();
}

// Stops whatever plays; `stop` is called when something else takes over.
export function claimPlayback(stop) {
  if (current?.stop !== stop) stopPlaying();
  current = { stop };
}

const UNPLAYABLE = "This browser cannot play that file's format.";

// A button that plays the Blob that `load` gives. Its `play()` resolves to whether the sound ran to its end.
export function playButton(name, load) {
  let stop = null;
  const node = el("button.round.play", { type: "button", onclick: () => (stop ? stop() : node.play()) });

  function show(playing) {
    node.replaceChildren(icon(playing ? "stop" : "play"));
    node.ariaLabel = `${playing ? "Stop" : "Play"} ${name}`;
    node.classList.toggle("playing", playing);
  }

  node.play = () =>
    new Promise(async (resolve) => {
      const audio = new Audio();
      let ended = false;
      function end(completed = false) {
        if (ended) return;
        [ended, stop] = [true, null];
        audio.pause();
        URL.revokeObjectURL(audio.src);
        show(false);
        resolve(completed);
      }
      claimPlayback(end);
      stop = end;
      show(true);
      try {
        const sound = await load();
        if (ended) return;
        audio.src = URL.createObjectURL(sound);
        audio.onended = () => end(true);
        await audio.play();
      } catch (error) {
        if (!ended) complain(error.name === "NotSupportedError" ? UNPLAYABLE : error);
        end();
      }
    });

  show(false);
  return node;
}

export async function playInTurn(buttons) {
  for (const each of buttons) if (!(await each.play())) break;
}
