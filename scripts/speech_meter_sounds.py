"""Made-up sounds for train_speech_meter.py: tunes, tones, and voices that the recorded readers lack."""

import numpy as np
import scipy.fft
import scipy.signal
import soundfile
import tinysoundfont

from samevoice.support.arrays import SAMPLE_RATE

STFT = {"nperseg": 512, "noverlap": 384}
ENVELOPE_COEFFICIENTS = 28  # of the cepstrum: enough for formants, and too few for harmonics
MAJOR_SCALE = np.array([12 * octave + step for octave in range(9) for step in (0, 2, 4, 5, 7, 9, 11)])


def write_tunes(soundfont, folder, count, rng):
    """Random tunes of 32 beats, for one to five General MIDI instruments."""
    synth = tinysoundfont.Synth(gain=-12, samplerate=SAMPLE_RATE)
    font = synth.sfload(str(soundfont))
    for number in range(count):
        parts, key, beat = rng.choice([1, 1, 2, 3, 4, 5]), rng.integers(12), int(rng.uniform(0.08, 0.25) * SAMPLE_RATE)
        degrees, busyness = rng.integers(17, 48, parts), rng.uniform(0.15, 0.9, parts)
        for part in range(parts):
            is_drums = rng.random() < 0.12
            synth.program_select(part, font, 0, 0 if is_drums else int(rng.integers(128)), is_drums)
        beats = []
        for count_in in range(32):
            for part in np.flatnonzero((rng.random(parts) < busyness) | (count_in == 0)).tolist():
                synth.notes_off(part)
                degrees[part] = np.clip(degrees[part] + rng.integers(-3, 4), 12, 54)
                for interval in (0, 2, 4)[: 3 if part % 3 == 2 else 1]:
                    synth.noteon(part, int(key + MAJOR_SCALE[degrees[part] + interval]), int(rng.integers(60, 127)))
            beats.append(np.frombuffer(synth.generate(beat), np.float32)[::2])
        synth.sounds_off()
        if (tune := np.concatenate(beats)).std() > 1e-4:
            soundfile.write(folder / f"{number}.wav", tune / np.abs(tune).max(), SAMPLE_RATE)


def tones(length, rng):
    """Whistles, buzzes, sweeps, sirens and dial tones, steady or beeping."""
    time, sound = np.arange(length) / SAMPLE_RATE, np.zeros(length)
    for _ in range(rng.choice([1, 1, 2, 3])):
        wobble = rng.uniform(0, 0.4) * np.sin(rng.uniform(1, 30) * time)
        octaves = rng.uniform(0, 6.5) + [0 * time, 0 * time, rng.uniform(-1, 1) * time, wobble][rng.integers(4)]
        wave = rng.choice([np.sin, np.sin, scipy.signal.square, scipy.signal.sawtooth])
        sound += wave(2 * np.pi * np.cumsum(50 * 2**octaves) / SAMPLE_RATE)
    beeping = np.sin(rng.uniform(3, 40) * time + 1) > rng.uniform(-0.7, 0.7)
    return (0.2 * sound * (beeping if rng.random() < 0.4 else 1)).astype(np.float32)


def revoiced(samples, rng):
    """The same words drawn out, and whispered or at another pitch up to a shout's, by a channel vocoder."""
    words = _log_envelope(scipy.signal.stft(samples, **STFT)[2])
    words = words[:, (np.arange(words.shape[1]) * rng.uniform(0.55, 1)).astype(int)]
    contour = np.interp(np.linspace(0, 11, len(samples)), range(12), rng.normal(0, 0.2, 12))
    cycles = np.cumsum(rng.uniform(130, 430) * 2**contour * rng.normal(1, 0.1, len(samples))) / SAMPLE_RATE
    buzz, breath = (scipy.signal.stft(wave, **STFT)[2] for wave in (cycles % 1 - 0.5, rng.normal(size=len(samples))))
    is_voiced = (words[3:32].mean(axis=0) > words[96:224].mean(axis=0) + 1) & (rng.random() > 0.15)
    buzz, breath = (source / np.exp(_log_envelope(source)) for source in (buzz, breath))
    source = np.where(is_voiced, buzz + rng.uniform(0, 0.7) * breath, breath)
    voice = scipy.signal.istft(source * np.exp(words), **STFT)[1][: len(samples)]
    return (0.5 * voice / np.abs(voice).max()).astype(np.float32)


def _log_envelope(spectra):
    cepstra = scipy.fft.dct(np.log(np.abs(spectra) + 1e-7), axis=0)
    cepstra[ENVELOPE_COEFFICIENTS:] = 0
    return scipy.fft.idct(cepstra, axis=0)
