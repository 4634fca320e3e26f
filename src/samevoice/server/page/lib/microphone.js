// The microphone, as it is: noise suppression and a moving gain would change the voice that is to be recognised.
import { complain } from "../widgets/toasts.js";
import { stopPlaying } from "./player.js";

// A stream with a `release()`; or null, once the user has been told why.
export async function openMicrophone() {
  stopPlaying();
  const audio = { noiseSuppression: false, echoCancellation: false, autoGainControl: false };
  const stream = await navigator.mediaDevices?.getUserMedia({ audio }).catch(() => null);
  if (stream) return Object.assign(stream, { release: () => stream.getTracks().forEach((track) => track.stop()) });
  complain(navigator.mediaDevices ? "There is no microphone, or this page may not use it." : "Browsers only record on localhost or over HTTPS.");
  return null;
}
