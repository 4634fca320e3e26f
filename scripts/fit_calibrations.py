"""Fit the calibrations that ship in the package: python scripts/fit_calibrations.py MODEL DATA SOUNDS

Run it for `builtin` whenever its weights change, and for both models after scripts/train_speech_meter.py.
"""

import argparse

import samevoice
from samevoice.augment import read_corpus
from samevoice.models.resolve import BUILTIN
from samevoice.scoring.fitting import fit
from samevoice.speakers.scorers import SHIPPED
from samevoice.support.progress import displayed, terminal_bar
from samevoice.voices.calibrating import embed_crops


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="builtin, or CAM++ by name or file.")
    parser.add_argument("data", help="Labelled speech.")
    parser.add_argument("sounds", help="A folder with noise/, music/ and rir/.")
    arguments = parser.parse_args()

    embedder, corpus = samevoice.load(arguments.model), read_corpus(arguments.data)
    # builtin's own training speakers count too: the few that it never heard let in twice the strangers asked for.
    path = BUILTIN / "calibration.json" if arguments.model == "builtin" else SHIPPED / "campplus.json"
    with displayed(terminal_bar):
        crops, _ = embed_crops(corpus, embedder, [arguments.sounds])
    calibration, eer, cosine_eer, cllr = fit(crops, embedder.identity)
    calibration.save(path)
    print(f"{path}: {len(crops.vectors)} crops, EER {eer:.1%} (cosine {cosine_eer:.1%}), Cllr {cllr:.2f}")


if __name__ == "__main__":
    main()
