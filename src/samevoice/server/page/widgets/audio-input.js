// Audio from the user: chosen, dropped or recorded.
import { button, el, fill, icon } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { stopPlaying } from "../lib/player.js";

export function audioInput({ title, onFiles, status, limits, multiple = false }) {
  const input = el("input", { type: "file", multiple, hidden: true, onchange: () => take(input.files) });
  const choose = button([icon("upload"), multiple ? "Choose files" : "Choose a file"], () => input.click());
  const node = el("div.drop", { role: "group", ariaLabel: title }, el("p", title), el("div.row", choose, recordButton(take, status)), input);

  function take(given) {
    const files = [...given];
    input.value = "";
    if (!multiple && files.length > 1) status.fail("Give one file at a time.");
    else if (files.reduce((sum, file) => sum + file.size, 0) > limits.megabytes * 1e6) {
      status.fail(`That is larger than this server's limit of ${limits.megabytes} MB.`);
    } else if (files.length) onFiles(files);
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

function recordButton(take, status) {
  let recorder = null;
  const idle = () => [icon("microphone"), "Record"];
  const stop = () => recorder?.stop();
  const node = button(idle(), () => (recorder ? stop() : start()));
  addEventListener("hashchange", stop);

  async function start() {
    if (!navigator.mediaDevices) return status.fail("Browsers only record on localhost or over HTTPS.");
    stopPlaying();
    // Noise suppression would change the voice that is to be recognised.
    const audio = { noiseSuppression: false, echoCancellation: false };
    const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch(() => null);
    if (!stream) return status.fail("There is no microphone, or this page may not use it.");
    const release = () => stream.getTracks().forEach((track) => track.stop());
    if (recorder) return release();
    const started = Date.now();
    const tick = () => fill(node, icon("stop"), `Stop ${clock((Date.now() - started) / 1000)}`);
    const timer = setInterval(tick, 1000);
    recorder = new MediaRecorder(stream);
    recorder.ondataavailable = ({ data }) => {
      clearInterval(timer);
      release();
      recorder = null;
      fill(node, idle()).classList.remove("recording");
      take([new File([data], "Microphone", { type: data.type })]);
    };
    recorder.start();
    tick().classList.add("recording");
  }
  return node;
}
