"""Synthesise examples/voices with eSpeak NG, which must be on the PATH."""

import subprocess
from pathlib import Path

import soundfile

from samevoice.audio.samples import read_audio
from samevoice.formats.tables import write_table
from samevoice.support.arrays import SAMPLE_RATE

FOLDER = Path(__file__).parent.parent / "examples" / "voices"
VOICES = {  # eSpeak's voice and pitch
    "voice-a": ("en-us+m3", 25),
    "voice-b": ("en+f2", 55),
    "voice-c": ("en-us+klatt4", 50),
    "voice-d": ("en+Alicia", 60),
}
SUBJECTS = ["The night ferry", "A box of old tapes", "Our morning bulletin", "The harbour choir", "A yellow kite"]
EVENTS = ["was found behind the theatre", "arrived just after the storm", "vanished near the bridge", "made the news"]
ENDINGS = ["and nobody could say why.", "much earlier than we thought.", "on the first Thursday of June."]
CLIPS_PER_VOICE = 12


def speak(text, voice, pitch, words_per_minute):
    command = ["espeak-ng", "--stdout", "-v", voice, "-p", str(pitch), "-s", str(words_per_minute), text]
    return read_audio(subprocess.check_output(command))


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    rows = []
    for number in range(len(VOICES) * CLIPS_PER_VOICE):
        speaker, take = list(VOICES)[number // CLIPS_PER_VOICE], number % CLIPS_PER_VOICE
        text = " ".join(part[number % len(part)] for part in (SUBJECTS, EVENTS, ENDINGS))
        name = f"{speaker}-{take + 1:02}.opus"
        samples = speak(text, *VOICES[speaker], words_per_minute=160 + 10 * (number % 4))
        soundfile.write(FOLDER / name, 0.7 * samples, SAMPLE_RATE, "OPUS", format="OGG", compression_level=0.93)
        rows.append((name, speaker))
    write_table(FOLDER / "labels.csv", ["filepath", "speaker_id"], rows)


if __name__ == "__main__":
    main()
