import base64
import io
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import soundfile

import samevoice
from samevoice.audio.samples import Segment, read_audio
from samevoice.corpus.duplicates import duplicates
from samevoice.formats.inputs import Recording
from samevoice.formats.tables import read_table
from samevoice.ranking.search import Searcher
from samevoice.support.arrays import unit
from tests.media import saved


def findings(path="findings.csv"):
    table = read_table(path, ["kind", "filepath", "speaker_id", "other", "score"])
    assert table["score"] == sorted(table["score"], reverse=True)
    return sorted(zip(table["kind"], table["filepath"], table["speaker_id"], table["other"], strict=True))


def test_a_sound_corpus_has_no_findings(cli, listed):
    assert "Wrote 0 findings" in cli("audit", *listed.write(), "-o", "findings.csv").stdout
    assert Path("findings.csv").read_text() == "kind,filepath,speaker_id,other,score\n"


def test_each_fault_is_one_row(cli, listed):
    listed.ids[wrong := listed.rows(0)[0]] = "s1"
    listed.ids[listed.rows(2)[:3]], listed.ids[listed.rows(2)[3:6]] = "=again", "once more"
    listed.ids[listed.rows(3)] = "s4"
    first, copy = listed.rows(5)[:2]
    listed.vectors[copy] = listed.vectors[first]
    leaked, stranger = listed.rows(6)[:4], listed.rows(7)
    listed.ids[leaked], listed.ids[stranger] = "theirs", "s8"  # an id means nothing across corpora
    there = [*leaked, *stranger]
    other, _, other_vectors = listed.write("other", there)
    own = listed.write(rows=np.setdiff1d(range(100), there))
    outcome = cli("audit", *own, "--against", other, "--against-vectors", other_vectors, "-o", "findings.csv", "--json")

    duplicate, leak, mislabelled, *same, several = findings()
    assert duplicate == ("duplicate", f"{copy}.wav", "s5", f"{first}.wav")
    assert (leak[0], *leak[2:]) == ("leak", "s6", "theirs")
    assert mislabelled == ("mislabelled", f"{wrong}.wav", "s1", "s0")
    assert [each[0] for each in same] == ["same-person"] * 2
    assert {name for each in same for name in each[2:]} == {"s2", "'=again", "once more"}
    assert (several[0], *several[2:]) == ("several-people", "s4", "")
    assert outcome.json["counts"]["same-person"] == 2


def test_a_few_clips_of_one_other_id_are_each_mislabelled_and_an_outsider_has_no_other(cli, listed):
    listed.ids[wrong := listed.rows(0)[:3]] = "s1"
    listed.ids[outsider := listed.rows(2)[0]] = "s3"
    cli("audit", *listed.write(rows=np.setdiff1d(range(100), listed.rows(2)[1:])), "-o", "findings.csv")
    expected = [("mislabelled", f"{row}.wav", "s1", "s0") for row in wrong]
    assert findings() == sorted([*expected, ("mislabelled", f"{outsider}.wav", "s3", "")])


def test_the_other_corpus_needs_no_ids(listed):
    there = [*listed.rows(0)[:3], *listed.rows(1)]
    labels, _, vectors = listed.write(rows=np.setdiff1d(range(100), there))
    against = [f"{row}.wav" for row in there]
    [leak] = samevoice.audit(labels, vectors=vectors, against=against, against_vectors=listed.vectors[there]).findings
    assert (leak.kind, leak.speaker_id, leak.other in against[:3]) == ("leak", "s0", True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ids", [["a"], ["a", "a"], ["a", "b"], ["a", "", "a", "a", "a"]])
def test_tiny_corpora(listed, ids):
    rows = [{"filepath": f"{row}.wav", "speaker_id": name} for row, name in enumerate(ids)]
    found = samevoice.audit(rows, vectors=listed.vectors[listed.rows(0)[: len(ids)]])
    assert [each.kind for each in found.findings] == (["same-person"] if ids == ["a", "b"] else [])


def test_copies_are_told_from_other_takes_by_their_sound(voices):
    original, take = (read_audio(voices / f"voice-a-0{number}.opus") for number in (1, 2))
    stretched = np.interp(np.arange(0, len(original), 0.95), np.arange(len(original)), original).astype(np.float32)
    copies = [
        Segment(voices / "voice-a-01.opus", 0.505, len(original) / 16000 - 0.3),
        ((3 * original / np.abs(original).max()).clip(-1, 1), 16000),
        saved(-0.1 * original[777:], subtype="MPEG_LAYER_III", kind="MP3"),
    ]
    for audio, is_copy in [*((each, True) for each in copies), ((take, 16000), False), ((stretched, 16000), False)]:
        pair = [Recording("0", (original, 16000)), Recording("1", audio)]
        found = duplicates(pair, unit(np.array([[1.0, 0.3], [1, -0.3]])), np.arange(2), Searcher())
        assert found.first.tolist() == [1] * is_copy


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def test_recordings_to_a_report_that_can_be_heard(cli, voices, tmp_path):
    name, files = "<script>{id}&Łukasz", sorted(voices.glob("voice-[ab]-0[1-4].opus"))
    soundfile.write(copy := tmp_path / "<b>.wav", 0.5 * read_audio(files[0])[4000:], 16000)
    (tmp_path / "broken.wav").write_text("not audio")
    rows = [f"{file},{name if '-a-' in file.name else 'b'}\n" for file in files]
    labels, report = tmp_path / "labels.csv", tmp_path / "report.html"
    labels.write_text("".join(["filepath,speaker_id\n", *rows, f"{copy},{name}\n", "broken.wav,b\n"]), "utf-8")
    assert cli("audit", labels, "--model", "builtin", "-o", tmp_path / "f.csv", "--report", report).status == 3
    assert ("duplicate", str(copy), name, str(files[0])) in findings(tmp_path / "f.csv")

    page = Page(report)
    assert (name in page.text, "<b>.wav" in page.text) == (True, True)
    assert not {"script", "b", "link"} & {tag for tag, _ in page.tags}
    sources = [attributes["src"] for tag, attributes in page.tags if tag == "audio"]
    assert len(sources) >= 2
    assert all(soundfile.info(io.BytesIO(base64.b64decode(each.partition(",")[2]))).duration > 1 for each in sources)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-o", "corpus.csv"], 2, "one of the inputs"),
        (["--report", "corpus.npy"], 2, "one of the inputs"),
        (["--report", "findings.csv"], 2, "a file each"),
        (["--vectors", "few.npy"], 1, "100 rows and the vectors 3"),
        (["--against-vectors", "few.npy"], 2, "give --against"),
        (["--against", "few.csv", "--against-vectors", "few.npy"], 1, "different models"),
    ],
)
def test_mistakes_get_one_message_and_no_output(cli, listed, arguments, status, message):
    listed.write("few", range(3))
    np.save("few.npy", np.eye(3))
    outcome = cli("audit", *listed.write(), "-o", "findings.csv", *arguments)
    assert (outcome.status, message in outcome.stderr, Path("findings.csv").exists()) == (status, True, False)
