"""The Collection view, in Chromium."""

import re
import shutil
from math import dist

from playwright.sync_api import expect

from tests.server.chromium import answer, button, confirm, heading, link, record, said
from tests.server.serving import MARKUP, clip, until

CLEAR_LABELS = """async () => {
    const { placeLabels } = await import("./page/collection/labels.js");
    const disc = (n) => ({ x: 60 + 75 * (n % 10), y: 40 + 68 * Math.floor(n / 10), radius: 8 + ((n * 7) % 26) });
    const discs = [...Array(60).keys()].map(disc);
    return { discs, placed: placeLabels(discs.map((disc) => ({ disc, width: 90 })), discs, 800, 450) };
}"""


def place_of_a_dot(page):
    """Where the canvas is opaque, which is within a clip's dot."""
    return page.wait_for_function("""() => {
        const canvas = document.querySelector("canvas");
        if (!canvas) return null;
        const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const pixel = data.findIndex((value, index) => index % 4 === 3 && value === 255) >> 2;
        return pixel > 0 && { x: pixel % width, y: Math.floor(pixel / width) };
    }""").json_value()


def name_cluster(page, server, cluster, name):
    page.goto(f"{server.url}/#collection?cluster={cluster}")
    expect(heading(page, "Most typical clips")).to_be_visible()
    button(page, re.compile("Name this voice|Change name")).press("Enter")
    answer(page, name)


def test_a_dot_plays_its_clip_beside_its_neighbours_in_order(page, server):
    page.goto(server.url)
    expect(page.locator(".caption")).to_contain_text("48 clips")
    page.locator("canvas").click(position=place_of_a_dot(page))
    expect(page.locator(".clips li")).to_have_count(10)
    page.wait_for_function("() => played.length === 1 && played[0].duration > 2")
    button(page, "Play all").click()
    page.wait_for_function("() => played.length === 2 && played[0].paused")
    page.evaluate("played[1].currentTime = 99")
    page.wait_for_function("() => played.length === 3")
    page.reload()
    expect(heading(page, "Likeness")).to_be_visible()
    figures = list(map(float, page.locator(".clips .figure").all_inner_texts()))
    assert figures == sorted(figures, reverse=True)


def test_the_map_works_by_keyboard_and_wheel(page, server):
    page.goto(server.url)
    before = place_of_a_dot(page).values()
    link(page, "API").press("Tab")
    expect(page.locator("canvas")).to_be_focused()
    for move in (lambda: page.keyboard.press("ArrowRight"), lambda: page.mouse.wheel(0, 300)):
        page.mouse.move(5, 400)
        move()
        until(lambda: dist(place_of_a_dot(page).values(), before) > 12)
        page.keyboard.press("0")
        until(lambda: dist(place_of_a_dot(page).values(), before) <= 12)
    page.keyboard.press("Enter")
    expect(heading(page, "Neighbours")).to_be_visible()
    link(page, "All clusters").press("Enter")
    expect(heading(page, "Clusters")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(heading(page, "Most typical clips")).to_be_visible()


def test_labels_lie_on_no_other_label_or_cluster(page, server):
    page.goto(server.url)
    discs, placed = page.evaluate(CLEAR_LABELS).values()
    assert len(placed) > 5
    for label in placed:
        x, y = label["x"], label["y"]
        assert sum(abs(other["x"] - x) < 90 and abs(other["y"] - y) < 13 for other in placed) == 1
        outline = [(x + across, y + down) for across in range(-45, 46, 5) for down in (-6, 0, 6)]
        others = [disc for disc in discs if disc != label["disc"]]
        assert all(dist(point, (disc["x"], disc["y"])) > disc["radius"] for point in outline for disc in others)


def test_a_dropped_or_recorded_clip_finds_its_voice_by_name(page, server):
    cluster = server.upload("search", clip("c-04")).json()[0]["cluster"]
    server.post(f"/v1/collection/clusters/{cluster}", json={"name": "Voice C"})
    page.goto(server.url)
    dropped = page.evaluate_handle(
        """([bytes, name]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([Uint8Array.from(bytes)], name));
            return transfer;
        }""",
        [list(clip("c-04").read_bytes()), MARKUP],
    )
    page.locator("canvas").dispatch_event("drop", {"dataTransfer": dropped})
    for _ in range(2):
        expect(page.locator(".clips li").first).to_contain_text("voice-c-04.opus")
        expect(page.locator(".chosen")).to_have_text(MARKUP)
        expect(heading(page, "Voice C")).to_be_visible()
        page.reload()
    record(page, 3)
    expect(page.locator(".chosen")).to_have_text("Microphone 1")
    expect(page.locator(".clips li").first).to_contain_text("voice-b-")


def test_a_slip_in_a_name_leaves_no_voice_and_a_taken_name_is_asked_about(page, server):
    for name in ("Jhon", MARKUP):
        name_cluster(page, server, 0, name)
        expect(heading(page, name)).to_be_visible()
    assert server.names() == [MARKUP]
    name_cluster(page, server, 1, MARKUP)
    confirm(page, "Same person")
    said(page, "20 in all").get_by_role("button", name="Undo").click()
    expect(heading(page, "Cluster 1")).to_be_visible()
    assert [each["clips"] for each in server.get("/v1/voices").json()] == [10]


def test_a_name_that_nobody_gave_to_a_cluster_is_marked_as_a_guess(page, server):
    server.upload("voices", clip("a-01"), clip("a-02"), name="Voice A")
    page.goto(server.url)
    link(page, "Voice A? guess").click()
    button(page, "Confirm").press("Enter")
    answer(page, "Voice A")
    expect(page.get_by_role("heading", name="Voice A", exact=True)).to_be_visible()
    expect(page.locator(".tag")).to_have_count(0)


def test_after_a_restart_with_more_clips_an_old_tab_enrols_nobody_and_names_last(page, start):
    few = [clip(f"{voice}-0{take}") for voice in "ab" for take in range(1, 6)]
    (first := start(collection=few)).settled("/v1/collection")
    name_cluster(page, first, 1, "Named")
    expect(heading(page, "Named")).to_be_visible()
    clips = sorted(page.locator(".clips .name").all_inner_texts())
    first.stop()
    server = start(port=first.port, collection=[clip(f"c-0{take}") for take in range(1, 10)] + few)
    button(page, "Change name").press("Enter")
    answer(page, "Another")
    said(page, "restarted").get_by_role("button", name="Reload").click()
    link(page, "All clusters").click()
    link(page, "Named 5 clips").click()
    expect(page.locator(".clips li")).to_have_count(5)
    assert (sorted(page.locator(".clips .name").all_inner_texts()), server.names()) == (clips, ["Named"])


def test_clips_of_one_name_show_their_folders_and_a_moved_one_spoils_nothing_else(page, start, tmp_path):
    for take, folder in enumerate(("monday", "tuesday", "friday"), 1):
        (tmp_path / "clips" / folder).mkdir(parents=True)
        shutil.copy(clip(f"a-0{take}"), tmp_path / "clips" / folder / "take.opus")
    (tmp_path / "clips" / "broken.wav").write_bytes(b"words")
    (server := start(collection=tmp_path / "clips")).settled("/v1/collection")
    (tmp_path / "clips" / "monday" / "take.opus").unlink()
    page.goto(server.url)
    page.get_by_text("1 input skipped").click()
    expect(page.locator("details li")).to_have_text(re.compile("^broken.wav: not audio"))
    name_cluster(page, server, 0, "Voice A")
    said(page, "Enrolled Voice A")
    button(page, "Play monday/take.opus").click()
    said(page, "monday/take.opus: cannot be read")
    button(page, "Play friday/take.opus").click()
    page.wait_for_function("() => played.length === 1")


def test_a_collection_that_cannot_be_mapped_says_why(page, start, tmp_path):
    (broken := tmp_path / "broken.wav").write_bytes(b"words")
    page.goto(start(collection=broken).url)
    expect(page.get_by_text("None of the collection's clips can be used")).to_be_visible()
