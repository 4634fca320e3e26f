import numpy as np
import pytest

import samevoice
from samevoice.metrics.verification import eer


def test_each_model_gets_a_row_on_the_same_clips(cli, voices, tmp_path):
    files = sorted(voices.glob("voice-[abc]-0[123].opus"))
    rows = "".join(f"{file},{file.name[6]}\n" for file in files)
    (labels := tmp_path / "labels.csv").write_text(f"filepath,speaker_id\n{rows}missing.wav,a\n")
    outcome = cli("evaluate", "models", labels, "--model", "builtin", "--model", "builtin", "-k", 2)
    header, first, second, summary = outcome.stdout.splitlines()
    assert (outcome.status, summary) == (3, "On 9 clips of 3 speakers.")
    assert "P@2 auto" in header
    assert first.split()[:-1] == second.split()[:-1]

    def deaf(samples):
        return np.cos(np.arange(16) * samples.shape[-1]) * np.ones((*samples.shape[:-1], 1))

    good, bad = samevoice.evaluate_models(labels, ["builtin", deaf], k=2).models
    vectors, (one, other) = samevoice.embed(files, "builtin").vectors, np.triu_indices(9, 1)
    assert good.eer == pytest.approx(eer((vectors @ vectors.T)[one, other], one // 3 == other // 3))
    assert (good.eer < bad.eer, good.precision > bad.precision, good.speed > 0) == (True, True, True)
