from pathlib import Path

import numpy as np
import pytest

import samevoice
from samevoice.formats.inputs import read_labelled


def rows_in(recordings):
    return [int(Path(each.file).stem) for each in recordings]


def test_parts_share_no_voice_whatever_the_ids_and_lose_no_clip(listed):
    for speaker in range(4):
        listed.ids[listed.rows(speaker)[:5]] = f"again-{speaker}"
    listed.ids[listed.rows(4)[0]] = "s5"
    listed.ids[listed.rows(6)[:4]] = ""
    listed.vectors[listed.rows(7)[0]] = np.nan
    labels, _, vectors = listed.write()
    splits = [samevoice.split(labels, shares=[60, 20, 20], seed=seed, vectors=vectors) for seed in range(2)]
    for found in splits:
        parts = [rows_in(part) for part in found.parts.values()]
        assert sorted(row for part in parts for row in part) == list(range(100))
        assert [len(part) for part in parts] == [60, 20, 20]
        assert sum(len(set(listed.who[part])) for part in parts) == 10
        assert ["again-0", "s0"] in found.kept_together
        assert ["s4", "s5"] in found.kept_together
    assert splits[0].parts != splits[1].parts


def test_only_an_earlier_splits_own_files_are_replaced(cli, listed):
    command = "split", *listed.write(), "-o", "parts"
    assert "train.csv: 80 clips, 8 ids" in cli(*command).stdout
    assert len(read_labelled("parts/dev.csv")) == 10
    assert "one of the inputs" in cli("split", "parts/dev.csv", "-o", "parts", "--shares", "1,1").stderr

    Path("parts/notes.csv").write_text("mine")
    assert cli(*command, "--shares", "99,1").status == 0
    assert sorted(file.name for file in Path("parts").glob("*.csv")) == ["notes.csv", "test.csv", "train.csv"]
    assert len(read_labelled("parts/test.csv")) == 10

    for name in ("test.csv", "dev.csv"):
        Path("parts", name).write_text("mine")
        before = {file: file.read_bytes() for file in Path("parts").iterdir()}
        assert f"{name} is not as `split` wrote it" in cli(*command).stderr
        assert {file: file.read_bytes() for file in Path("parts").iterdir()} == before


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        ("80", "two or more"),
        ("80,x", "two or more"),
        ("1,0", "above zero"),
        ("1,nan", "above zero"),
        ("1," * 10 + "1", "too few"),
    ],
)
def test_shares_that_cannot_be_met_are_refused(cli, listed, shares, message):
    assert message in cli("split", *listed.write(), "-o", "parts", "--shares", shares).stderr
    assert not Path("parts").exists()
