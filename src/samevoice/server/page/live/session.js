// The microphone, streamed to the server.
import { STOPPED, api, token } from "../lib/api.js";

const RATE = 16_000;

// Calls `onUpdate` with each of the server's messages until `signal` aborts and the last turns have come.
export async function listen(microphone, onUpdate, signal) {
  const context = new AudioContext({ sampleRate: RATE });
  try {
    await api("info"); // a refused WebSocket does not tell the page why
    await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
    const capture = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
    const url = new URL(`v1/live?rate=${RATE}`, location.href.replace(/^http/, "ws"));
    const socket = new WebSocket(url, token() ? ["samevoice", `token.${inHex(token())}`] : ["samevoice"]);
    const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(message);
    function finish() {
      capture.port.onmessage = null;
      microphone.release();
      send("end");
    }
    socket.onopen = () => {
      capture.port.onmessage = ({ data }) => send(data);
      context.createMediaStreamSource(microphone).connect(capture);
      if (signal.aborted) finish();
    };
    signal.addEventListener("abort", finish);
    let refusal = null;
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.detail) refusal = message.detail;
      else onUpdate(message);
    };
    const { code } = await new Promise((resolve) => (socket.onclose = resolve));
    if (code !== 1000) throw new Error(refusal ?? STOPPED);
  } finally {
    microphone.release();
    context.close();
  }
}

// A browser cannot set a WebSocket's headers, only its subprotocols, and those allow little punctuation.
const inHex = (text) => [...text].map((letter) => letter.charCodeAt(0).toString(16)).join("");
