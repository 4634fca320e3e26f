"""The page with people's real voices and the published models."""

import csv
from collections import defaultdict

import numpy as np
import pytest
from playwright.sync_api import expect

import samevoice
from tests.server.chromium import answer, button, give, heading, link, record, said
from tests.server.serving import encoded


@pytest.fixture(scope="module")
def heard_by_microphone(speech):
    return np.concatenate([speech("bob", number) for number in (8, 9, 10)])


def clips_by_speaker(folder, speakers, clips):
    found = defaultdict(list)
    with (folder / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            found[row["speaker_id"]].append(folder / row["filepath"])
    return [own[:clips] for own in list(found.values())[:speakers]]


def test_a_stranger_is_not_in_the_collection_and_a_match_is_named(page, start, embedder, shared):
    stranger, *people = clips_by_speaker(shared / "data" / "clean", 15, 5)
    server = start(model=embedder, collection=[clip for own in people for clip in own[:4]])
    server.settled("/v1/collection")
    page.goto(server.url)
    give(page, "find its voice", stranger[0])
    expect(heading(page, "Not in this collection")).to_be_visible()
    expect(page.locator(".clips li")).to_have_count(0)
    give(page, "find its voice", people[-1][4])
    expect(page.locator(".clips li")).to_have_count(4)
    button(page, "Name this voice").click()
    answer(page, "Named")
    expect(heading(page, "Named")).to_be_visible()


def test_a_name_stands_on_one_of_many_noisy_clusters(page, start, embedder, shared):
    people = clips_by_speaker(shared / "data" / "wild", 20, 6)
    server = start(model=embedder, collection=[clip for own in people for clip in own])
    server.settled("/v1/collection")
    server.post("/v1/collection/clusters/15", json={"name": "Named"})
    page.goto(server.url)
    expect(page.locator(".items .name").first).to_have_text("Named")
    expect(page.locator(".items .name", has_text="Named")).to_have_count(1)


def test_an_archive_is_reviewed_searched_and_followed_live(page, start, embedder, detector, converse, speech, tmp_path):
    converse(tmp_path / "first.wav", "ann bob bob")
    converse(tmp_path / "second.wav", "bob cat bob cat", 4)
    samevoice.Archive(tmp_path / "archive", embedder).add(tmp_path / "first.wav", segmentation=detector)
    server = start(model=embedder, archive=tmp_path / "archive", segmentation=detector)
    page.goto(f"{server.url}/#recordings")
    give(page, "recordings", tmp_path / "second.wav")
    expect(page.locator(".head .name")).to_have_text(["speaker-2", "speaker-3"])
    button(page, "Name speaker-2").click()
    answer(page, "Reader B")
    said(page, "Reader B")
    link(page, "Search").click()
    record(page, 4)
    expect(heading(page, "in 2 recordings")).to_be_visible()
    assert set(page.locator(".hit .grow > .name").all_inner_texts()) == {"Reader B"}
    server.correct("forget", label="speaker-3")
    give(page, "Search", encoded(speech("cat", 9)), "stranger.wav")
    expect(heading(page, "Nobody in the archive")).to_be_visible()
    server.service.archive.enroll("Reader B", "Reader B", server.service.library)
    link(page, "Live").click()
    button(page, "Start listening").click()
    expect(page.locator(".now h2")).to_have_text("Reader B")
