"""A library's file: the shared tables, in which everyone has a name."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from samevoice.formats.folders import is_media
from samevoice.scoring import Clips, Quality
from samevoice.speakers.names import UnknownNameError, label_number
from samevoice.speakers.tables import VoiceTables
from samevoice.support.versions import matrix_of_blobs

_ERASED = "[erased]"


class EnrolledClips(NamedTuple):
    """A row for each clip, in the order of their enrolment."""

    keys: list[int]
    names: list[str]
    sources: list[str]
    times: list[str]
    clips: Clips


class LibraryTables(VoiceTables):
    application_id = int.from_bytes(b"SVlb")
    unusable = "{path} cannot be used as a voice library: {cause}."

    @staticmethod
    def absent(path: Path) -> UnknownNameError:
        return UnknownNameError(f"There is no voice library at {path}: `samevoice enroll NAME AUDIO` starts one.")

    def require(self, name: str) -> int:
        if not (person := self.person_called(name)):
            raise UnknownNameError(f"Nobody called {name} is in {self.path}. `samevoice library list` has the names.")
        return person

    def person_for(self, name: str) -> int:
        return self.person_called(name) or self.new_person(name, confirmed=True)

    def name_of(self, person: int) -> str:
        return str(self.execute("SELECT name FROM people WHERE id = ?", [person]).fetchone()[0])

    def enroll(self, name: str, clips: Clips, sources: Sequence[str], *, whole: bool) -> tuple[int, range]:
        """The person, and the ids of those clips that they did not have already."""
        person = self.person_for(name)
        had = {vector.tobytes() for vector in self.clips_of([person]).clips.vectors}
        firsts = {vector.tobytes(): row for row, vector in reversed(list(enumerate(clips.vectors)))}
        rows = sorted(row for vector, row in firsts.items() if vector not in had)
        return person, self.add_clips(clips[rows], whole=whole, person=person, sources=[sources[row] for row in rows])

    def enrolled(self, person: int | None) -> EnrolledClips:
        rows = self.execute(
            "SELECT clips.id, name, source, added, vector, measures FROM clips JOIN people ON people.id = person "
            f"WHERE {'person = ?' if person else '? IS NULL'} ORDER BY clips.id",
            [person],
        ).fetchall()
        keys, names, sources, times, vectors, measures = ([row[column] for row in rows] for column in range(6))
        quality = Quality.of(matrix_of_blobs(measures).reshape(-1, 3))
        return EnrolledClips(keys, names, sources, times, Clips(matrix_of_blobs(vectors), quality))

    def give(self, giver: int, keys: Iterable[int] | None, taker: int | None) -> None:
        """Move those clips, or all, to another person, or erase them. A name goes with its last clip."""
        own = self._keys(giver)
        given = own if keys is None else set(keys)
        if not given or not given <= own:
            raise UnknownNameError(f"{self.name_of(giver)} has no such clips.")
        if taker == giver:
            return
        if taker:
            self.move_clips(dict.fromkeys(given, taker))
            firsts = self.numbers("SELECT min(id) FROM clips WHERE person = ? GROUP BY vector", taker)
            self.remove_clips(self._keys(taker) - set(firsts.tolist()))
        else:
            self.remove_clips(given)
        self.erase_derived()
        if given == own:
            self.drop_name(giver, owner=taker)

    def drop_name(self, person: int, owner: int | None = None) -> None:
        """Also from every source, but for the paths of the files that are `owner`'s own clips."""
        name = self.name_of(person)
        self.set_name(person, None)
        anywhere = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])")
        mentions = self.execute("SELECT id, person, source FROM clips WHERE instr(source, ?)", [name]).fetchall()
        for clip, holder, source in mentions:
            source = source.removesuffix(f"#{name}")
            source = source if holder == owner and is_media(source) else anywhere.sub(_ERASED, source)
            self.execute("UPDATE clips SET source = ? WHERE id = ?", (source, clip))

    def _keys(self, person: int) -> set[int]:
        return set(self.numbers("SELECT id FROM clips WHERE person = ?", person).tolist())

    def migrate(self) -> None:
        self.execute("ALTER TABLE clips RENAME TO old_clips")
        self.create()
        self.execute("UPDATE store SET model = (SELECT model FROM library)")
        self.execute(
            "INSERT INTO people (name, confirmed) SELECT name, 1 FROM old_clips GROUP BY name ORDER BY min(id)"
        )
        self.execute(
            "INSERT INTO clips SELECT old_clips.id, people.id, NULL, source, enrolled, 1, measures, vector "
            "FROM old_clips JOIN people USING (name)"
        )
        self.execute("DROP TABLE old_clips")
        self.execute("DROP TABLE library")
        # Version 1 wrote RECORDING#LABEL, where the label could be a name that has since been forgotten or changed.
        for clip, source in self.execute("SELECT id, source FROM clips WHERE instr(source, '#')").fetchall():
            recording, label = source.rsplit("#", 1)
            is_no_name = is_media(source) or "/" in label or label.isdigit() or label_number(label)
            if not is_no_name and not self.person_called(label):
                self.execute("UPDATE clips SET source = ? WHERE id = ?", (recording, clip))
