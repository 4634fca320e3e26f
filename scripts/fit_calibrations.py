"""Fit a calibration that ships in the package: python scripts/fit_calibrations.py MODEL SOUNDS DATA...

Run it for both models after a change to the speech detector, to the removal of pauses or to the fitting.
"""

import argparse

import samevoice
from samevoice.augment import read_corpus
from samevoice.models.resolve import BUILTIN
from samevoice.scoring.fitting import fit
from samevoice.speakers.scorers import SHIPPED
from samevoice.support.progress import displayed, terminal_bar
from samevoice.voices.scenes import embed_scenes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="builtin, or CAM++ by name or file.")
    parser.add_argument("sounds", help="A folder with noise/, music/ and rir/.")
    parser.add_argument("data", nargs="+", help="Labelled speech.")
    arguments = parser.parse_args()

    embedder, corpus = samevoice.load(arguments.model), read_corpus(arguments.data)
    path = BUILTIN / "calibration.json" if arguments.model == "builtin" else SHIPPED / "campplus.json"
    with displayed(terminal_bar):
        clips, labels, shifts, _ = embed_scenes(corpus, embedder, [arguments.sounds])
    calibration, eer, cosine_eer, cllr = fit(clips, labels, embedder.identity, effort_shifts=shifts)
    calibration.save(path)
    print(f"{path}: {len(clips)} crops, EER {eer:.1%} (cosine {cosine_eer:.1%}), Cllr {cllr:.2f}")


if __name__ == "__main__":
    main()
