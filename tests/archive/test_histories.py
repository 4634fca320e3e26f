"""Random corrections, reruns, undos and kills, against a plain model of who should have each turn."""

import copy
import os
import random
import sqlite3
from pathlib import Path

import pytest

from samevoice.formats.rttm import read_rttm

SEEDS = range(int(os.environ.get("HISTORIES", "4")))
SCRIPTS = {"a": "ann bob ann cat", "b": "bob cat bob dan", "c": "dan ann eve ann", "d": "eve bob cat"}


class Killed(BaseException):
    pass


class Plain:
    """The person of each turn, the people's names, and all of that before each correction."""

    def __init__(self, turns):
        self.turns, self.names, self.history, self.forgotten_names = turns, {}, [], []

    def correct(self, moves=(), names=()):
        self.history.append(copy.deepcopy((self.turns, self.names)))
        self.turns.update(moves)
        self.names.update(names)

    def of(self, person):
        return [turn for turn, own in self.turns.items() if own == person]

    def labels(self):
        return {turn: self.names.get(person) or person for turn, person in self.turns.items()}


def at_middles(turns_by_stem):
    """Boundaries differ from method to method, so each turn is known by its middle."""
    found = [
        ((stem, place), turn.speaker)
        for stem, turns in turns_by_stem.items()
        for turn in turns
        for place in range(4)
        if turn.start < 4 * place + 1.5 < turn.end
    ]
    assert len(dict(found)) == len(found)
    return dict(found)


def step(chance, studio, plain, number):
    """An action on the archive, and what brings the model along once it is done."""
    archive, people = studio.archive, sorted(set(plain.turns.values()))
    (person, other), turn = chance.sample(people, 2), chance.choice(sorted(plain.turns))
    stems = sorted({stem for stem, _ in plain.of(person)})
    kind = chance.choice(["name", "merge", "split", "assign", "assign", "undo", "undo", "rerun", "rerun", "forget"])

    def newest():
        return archive.history(1)[0].person

    if kind == "name":
        return lambda: archive.name(person, f"Name{number}x"), lambda: plain.correct(names={person: f"Name{number}x"})
    if kind == "merge" and len(people) > 3:
        names = {other: plain.names.get(other) or plain.names.get(person), person: None}
        return lambda: archive.merge(person, other), lambda: plain.correct(
            dict.fromkeys(plain.of(person), other), names
        )
    if kind == "split" and len(stems) > 1:
        moved = [each for each in plain.of(person) if each[0] == stems[0]]
        return lambda: archive.split(person, stems[0]), lambda: plain.correct(dict.fromkeys(moved, newest()))
    if kind == "assign":
        label, start = chance.choice([person, None]), 4 * turn[1]
        return lambda: archive.assign(turn[0], start, start + 3.5, label), lambda: plain.correct({turn: newest()})
    if kind == "undo" and plain.history:
        return archive.undo, lambda: vars(plain).update(zip(("turns", "names"), plain.history.pop(), strict=True))
    if kind == "forget" and len(people) > 4:

        def forget():
            plain.turns = {turn: own for turn, own in plain.turns.items() if own != person}
            plain.forgotten_names += filter(None, [plain.names.pop(person, None)])
            plain.history = []  # what undoing brings back after this is checked at the end

        return lambda: archive.forget(person), forget
    return lambda: studio.add(method=chance.choice(["usual", "other"]), redo=chance.random() < 0.3), lambda: None


def run_until(moment, action, monkeypatch):
    """Stop the action at its Nth opening of the index or replacing of a file. Returns whether it got to its end."""
    operations = iter(range(moment))

    def counted(original):
        def operation(*arguments, **options):
            if next(operations, None) is None:
                raise Killed
            return original(*arguments, **options)

        return operation

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", counted(sqlite3.connect))
        patch.setattr(Path, "replace", counted(Path.replace))
        try:
            action()
        except Killed:
            return False
    return True


@pytest.mark.parametrize("seed", SEEDS)
def test_what_people_said_is_what_remains(seed, empty_studio, monkeypatch):
    studio, archive, chance = empty_studio, empty_studio.archive, random.Random(seed)
    studio.record(**SCRIPTS)
    studio.add(formats=["json"])

    def in_index():
        return at_middles({result.name: result.turns for result in archive.results()})

    plain = Plain(in_index())
    for number in range(25):
        action, follow = step(chance, studio, plain, number)
        before = archive.history(99), in_index()
        is_whole = run_until(chance.choice([chance.randrange(12), 999]), action, monkeypatch)
        if is_whole or (archive.history(99), in_index()) != before:
            follow()
        assert in_index() == plain.labels()
        if is_whole or chance.random() < 0.5:
            assert is_whole or archive.write_files() == []
            assert at_middles({stem: read_rttm(f"out/{stem}.rttm")[stem] for stem in SCRIPTS}) == plain.labels()
    with pytest.raises(LookupError):
        archive.forget("Nobody")  # finishes one that was killed
    assert not [name for name in plain.forgotten_names if name.encode() in studio.contents()]
    while archive.history():
        archive.undo()
        assert in_index().keys() <= plain.turns.keys()
