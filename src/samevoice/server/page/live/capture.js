// Runs on the audio thread: passes the microphone on as 16-bit samples, a quarter of a second at a time.
registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    chunk = new Int16Array(Math.round(sampleRate / 4));
    filled = 0;

    process([[samples = []]]) {
      for (const sample of samples) {
        this.chunk[this.filled++] = 32767 * Math.max(-1, Math.min(sample, 1));
        if (this.filled < this.chunk.length) continue;
        this.port.postMessage(this.chunk);
        this.filled = 0;
      }
      return true;
    }
  },
);
