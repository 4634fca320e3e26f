"""--path-column and --speaker-column."""

from typer.main import get_command

from samevoice.cli.app import app

HOLD_LISTS = {"inputs", "queries", "data", "cohort", "collection", "labels", "against"}
LABELS_OF_ANOTHER_KIND = {"diarization", "verification"}


def commands(group):
    for command in group.commands.values():
        yield from commands(command) if hasattr(command, "commands") else [command]


def test_every_command_that_reads_lists_takes_their_column_names(cli):
    cli("--help")  # registers the commands
    parameters = [(each.name, {option.name for option in each.params}) for each in commands(get_command(app))]
    readers = {name: own for name, own in parameters if own & HOLD_LISTS and name not in LABELS_OF_ANOTHER_KIND}
    assert readers.keys() >= {"embed", "diarize", "train", "retrieval"}
    assert [name for name, own in readers.items() if not own >= {"path_column", "speaker_column"}] == []


def test_the_names_reach_both_inputs_and_labels(cli, voices, tmp_path):
    rows = [f"{voices}/voice-{voice}-0{take}.opus,{voice}\n" for voice in "ab" for take in (1, 2)]
    (table := tmp_path / "list.csv").write_text("wav,reader\n" + "".join(rows))
    columns, result = ["--path-column", "wav", "--speaker-column", "reader"], tmp_path / "neighbours.csv"
    retrieve = ["retrieve", table, "--model", "builtin", "-k", 3, "-o", result]
    assert "--path-column" in cli(*retrieve).stderr
    assert cli(*retrieve, *columns).status == 0
    assert "0.333" in cli("evaluate", "retrieval", result, "--labels", table, *columns).stdout
