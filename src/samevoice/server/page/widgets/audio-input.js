// Audio from the user: chosen, dropped or recorded.
import { button, el, fill, icon } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { openMicrophone } from "../lib/microphone.js";
import { playButton } from "../lib/player.js";
import { complain } from "./toasts.js";

let recordings = 0;

// `lead` stands before the buttons, in place of the title.
export function audioInput({ title, onFiles, limits, multiple = false, lead = el("p", title) }) {
  const input = el("input", { type: "file", multiple, hidden: true, onchange: () => take(input.files) });
  const choose = button([icon("upload"), multiple ? "Choose files" : "Choose a file"], () => input.click());
  const node = el("div.drop", { role: "group", ariaLabel: title }, lead, el("div.row", choose, recordButton(take)), input);

  function take(given) {
    const files = [...given];
    const large = files.find((file) => file.size > limits.megabytes * 1e6);
    input.value = "";
    if (!multiple && files.length > 1) complain("Give one file at a time.");
    else if (large) complain(`${large.name} is larger than this server's limit of ${limits.megabytes} MB.`);
    else if (files.length) onFiles(files);
  }

  node.acceptDropsOn = (area) => {
    area.addEventListener("dragover", () => node.classList.add("over"));
    area.addEventListener("dragleave", () => node.classList.remove("over"));
    area.addEventListener("drop", (event) => {
      event.preventDefault();
      event.stopPropagation();
      node.classList.remove("over");
      take(event.dataTransfer.files);
    });
    return node;
  };
  return node.acceptDropsOn(node);
}

export const chosenFile = (file, ...more) => el("div.chosen", playButton(file.name, () => file), el("span.grow.name", file.name), more);

function recordButton(take) {
  let recorder = null;
  const idle = () => [icon("microphone"), "Record"];
  const stop = () => recorder?.stop();
  const node = button(idle(), () => (recorder ? stop() : start()));
  addEventListener("hashchange", stop);

  async function start() {
    const stream = await openMicrophone();
    if (!stream || recorder) return stream?.release();
    const started = Date.now();
    const tick = () => fill(node, icon("stop"), `Stop ${clock((Date.now() - started) / 1000)}`);
    const timer = setInterval(tick, 1000);
    recorder = new MediaRecorder(stream);
    recorder.ondataavailable = ({ data }) => {
      clearInterval(timer);
      stream.release();
      recorder = null;
      fill(node, idle()).classList.remove("recording");
      take([new File([data], `Microphone ${++recordings}`, { type: data.type })]);
    };
    recorder.start();
    tick().classList.add("recording");
  }
  return node;
}
