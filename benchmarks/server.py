"""The server's latency, throughput and memory, and its page with 100,000 clips or 2,000 hours."""

import argparse
import http.client
import io
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
import psutil
import soundfile
import soxr
from playwright.sync_api import sync_playwright

import samevoice
from benchmarks.archive import large_archive
from benchmarks.harness import SAMEVOICE, SHARED, campplus, machine, print_table, run
from samevoice.audio.samples import read_audio
from samevoice.embedding import Embeddings
from samevoice.formats.folders import media_files
from samevoice.formats.inputs import read_labelled
from samevoice.retrieval.collection import Collection, Reader
from samevoice.scoring import Rule
from samevoice.server.atlas import Atlas
from tests.media import encode
from tests.server import chromium

CLIENTS = 32
ROUNDS = 3
FRAME_TIMES = """async () => {
    const canvas = document.querySelector("canvas"), times = [];
    for (let frame = 0, before = performance.now(); frame < 90; frame++) {
        canvas.dispatchEvent(new KeyboardEvent("keydown", { key: frame % 2 ? "ArrowLeft" : "ArrowRight" }));
        await new Promise(requestAnimationFrame);
        times.push(-before + (before = performance.now()));
    }
    return times.slice(10);
}"""

MILLISECONDS_TO_SHOW = """([selector, text]) => new Promise((resolve) => {
    let started;
    addEventListener("keydown", () => (started = performance.now()), { once: true, capture: true });
    new MutationObserver(() => {
        if (![...document.querySelectorAll(selector)].some((node) => node.textContent.includes(text))) return;
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
    }).observe(document.body, { childList: true, subtree: true });
})"""
ENCODINGS = {
    "WAV, 16 kHz mono": ("wav", "pcm_s16le", 16_000, 1),
    "WAV, 48 kHz stereo": ("wav", "pcm_s16le", 48_000, 2),
    "MP3, 44.1 kHz stereo": ("mp3", "libmp3lame", 44_100, 2),
    "M4A, 48 kHz stereo": ("m4a", "aac", 48_000, 2),
}


@contextmanager
def server(folder, *options):
    command = [*SAMEVOICE, "serve", "--port", "0", "--library", folder / "voices.sqlite", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            found = next(filter(None, (re.search(r"http://127.0.0.1:(\d+)", line) for line in process.stderr)))
            yield int(found[1]), psutil.Process(process.pid)
        finally:
            process.send_signal(signal.SIGINT)


def form(content, **fields):
    """Built beforehand, since the clients share the server's cores."""
    request = httpx.Request("POST", "http://127.0.0.1", files={"audio": content}, data=fields)
    return request.read(), {"Content-Type": request.headers["content-type"]}


def client(port, forms, route="embed"):
    """The status and the seconds of each request, on one connection."""
    connection, outcomes = http.client.HTTPConnection("127.0.0.1", port), []
    for body, headers in forms:
        started = time.perf_counter()
        connection.request("POST", f"/v1/{route}", body, headers)
        (response := connection.getresponse()).read()
        outcomes.append((response.status, time.perf_counter() - started))
    connection.close()
    return outcomes


def embedding(model, files, folder):
    """The command's rate leaves its start-up out: the time for one clip is taken from the time for all."""
    embed = [*SAMEVOICE, "embed", "--model", model, "--no-cache", "-o", folder / "vectors.npy"]
    run([*embed, *files[:16]])
    command_rate = (len(files) - 1) / (run([*embed, *files]).seconds - run([*embed, files[0]]).seconds)
    speech = np.concatenate([read_audio(file) for file in files[:8]])[: 5 * 16000]
    soundfile.write(wav := io.BytesIO(), speech, 16000, format="WAV")
    forms = [form(Path(file).read_bytes()) for file in files]
    with server(folder, "--model", model) as (port, process), ThreadPoolExecutor(CLIENTS) as pool:
        client(port, forms[:16])
        latency = statistics.median(seconds for _, seconds in client(port, [form(wav.getvalue())] * 41))
        statuses, megabytes, started = Counter(), [], time.perf_counter()
        for _ in range(ROUNDS):
            waiting = iter(forms)
            for outcomes in pool.map(client, [port] * CLIENTS, [waiting] * CLIENTS):
                statuses.update(status for status, _ in outcomes)
            megabytes.append(f"{process.memory_info().rss / 1e6:.0f}")
        rate = statuses[200] / (time.perf_counter() - started)
    answers = ", ".join(f"{count} x {status}" for status, count in statuses.items())
    rates = f"{command_rate:.1f}", f"{rate:.1f} ({rate / command_rate:.0%})"
    return f"{1000 * latency:.0f} ms", *rates, answers, ", ".join(megabytes)


def embedding_table(arguments, folder):
    files = media_files(SHARED / "data" / "wild")
    header = "Model", "One 5 s clip, median", "`embed`, clips/s", f"{CLIENTS} clients, clips/s", "Answers"
    models = ("CAM++", campplus(), arguments.clips), ("`builtin`", "builtin", 4 * arguments.clips)
    rows = ((name, *embedding(model, files[:clips], folder)) for name, model, clips in models)
    print_table([*header, "MB after each round"], list(rows))


def uploads_table(arguments, folder):
    talk, rows = read_audio(min((SHARED / "data" / "talks").glob("*.opus")))[: 60 * 16000], []

    def median_ms(route, samples, repeats, suffix, codec, rate, channels):
        sound = np.tile(soxr.resample(samples, 16000, rate), (channels, 1))
        upload = form(encode(folder / f"upload.{suffix}", sound, rate, codec).read_bytes())
        statuses, seconds = zip(*client(port, [upload] * (1 + repeats), route), strict=True)
        assert set(statuses) == {200}
        return f"{1000 * statistics.median(seconds[1:]):.0f} ms"

    with server(folder, "--model", campplus()) as (port, _):
        for name, kind in ENCODINGS.items():
            rows.append((name, median_ms("embed", talk[:80_000], 15, *kind), median_ms("diarize", talk, 3, *kind)))
    print_table(["Upload, CAM++", "Embed 5 s, median", "Diarize 60 s, median"], rows)


def archive_table(arguments, folder):
    """From the press of the key that makes a correction to the frame after the one that shows it."""
    made, archive = arguments.archive or folder / "made", folder / "archive"
    if not made.exists():
        large_archive(made, samevoice.load("builtin"))
    shutil.copytree(made, archive)
    started = time.perf_counter()
    with server(folder, "--archive", archive) as (port, _), sync_playwright() as playwright:
        rows = [("From the command to the server", f"{time.perf_counter() - started:.1f} s")]
        page = chromium.launch(playwright).new_page(viewport={"width": 1440, "height": 900})

        def opening(title, address, selector):
            started = time.perf_counter()
            page.goto(f"http://127.0.0.1:{port}/#{address}")
            page.wait_for_selector(f"{selector} >> visible=true")
            rows.append((title, f"{time.perf_counter() - started:.2f} s"))

        def correction(title, key, selector, text):
            page.evaluate(f"(wanted) => void (window.timing = ({MILLISECONDS_TO_SHOW})(wanted))", [selector, text])
            page.keyboard.press(key)
            rows.append((title, f"{page.evaluate('timing') / 1000:.2f} s"))

        def begin(action, text):
            chromium.button(page, action).click()
            page.keyboard.insert_text(text)
            page.wait_for_timeout(1000)

        opening("Opening the page on its people", "people", ".person")
        begin("Name speaker-1", "Host")
        correction("Naming the person who is in 600 recordings", "Enter", ".person", "Host")
        begin("Merge speaker-", "Host")
        correction("Merging someone into them", "Enter", ".lead", "4,999 people")
        page.wait_for_timeout(700)
        correction("Undoing that, while its files are being written", "Control+z", ".lead", "5,000 people")
        opening("Opening that person", "person?id=speaker-1", ".profile")
        opening("Opening a recording", "recording?name=tape-20", ".lane")
        page.locator(".turn").first.click()
        begin("Give to", "Guest")
        correction("Giving a turn to someone new", "Enter", ".head", "Guest")
        opening("Opening the suggestions", "review", ".answers")
    print_table(["2,000 hours, 12,000 recordings, 5,000 people", ""], rows)


def search_table(arguments, folder):
    """Every other speaker is served, but for one clip. Those clips and all of the others' are searched for."""
    embedder, rows = samevoice.load(campplus()), []
    for name in ("clean", "wild", "real/world", "real/studio", "real/chamber"):
        recordings = read_labelled(SHARED / "data" / name / "labels.csv")
        heard = embedder.embed_speech(recordings)
        clips = heard.clips[heard.usable]
        speakers = np.unique([each.speaker for each in recordings], return_inverse=True)[1][heard.usable]
        _, firsts, counts = np.unique(speakers, return_index=True, return_counts=True)
        asked, strangers = firsts[::2][counts[::2] > 3], np.flatnonzero(speakers % 2)
        served = np.setdiff1d(np.flatnonzero(speakers % 2 == 0), asked)
        vectors = replace(Embeddings.of(clips.vectors[served]), quality=clips.quality[served])
        atlas = Atlas(Collection(replace(vectors, model_identity=embedder.identity), Reader()), embedder, None)
        best = {row: atlas.search(clips[[row]], Rule(), 1) for row in [*asked, *strangers]}
        right = np.mean([bool(best[row]) and speakers[served[best[row][0].row]] == speakers[row] for row in asked])
        accepted = np.mean([bool(best[row]) for row in strangers])
        rows.append((f"`{name}`", len(served), f"{accepted:.1%} of {len(strangers)}", f"{right:.0%} of {len(asked)}"))
    print_table(["Collection, CAM++", "Clips", "Strangers with a hit", "Own people with a right first hit"], rows)


def map_table(arguments, folder):
    run([sys.executable, SHARED / "make-gallery", arguments.points, 192, vectors := folder / "gallery.npy"])
    started, rows = time.perf_counter(), []
    with server(folder, "--model", "builtin", "--collection", vectors) as (port, _), sync_playwright() as playwright:
        while httpx.get(f"http://127.0.0.1:{port}/v1/collection", trust_env=False).json()["state"] == "running":
            time.sleep(0.5)
        rows.append(("From the command to the map", f"{time.perf_counter() - started:.0f} s"))
        page = chromium.launch(playwright).new_page(viewport={"width": 1440, "height": 900})
        started = time.perf_counter()
        page.goto(f"http://127.0.0.1:{port}")
        page.wait_for_selector("canvas")
        rows.append(("Opening the page", f"{time.perf_counter() - started:.1f} s"))
        for step in range(0, 10, 2):
            times = page.evaluate(FRAME_TIMES)
            figures = f"{np.median(times):.0f} ms ({np.percentile(times, 95):.0f})"
            rows.append((f"A frame while panning at {1.5**step:.0f}x zoom, median (95th percentile)", figures))
            if arguments.screenshots:
                page.screenshot(path=arguments.screenshots / f"map-{step}.png")
            for _ in range(2):
                page.press("canvas", "+")
    print_table([f"{arguments.points:,} synthetic vectors", ""], rows)


def main():
    tables = {
        "embedding": embedding_table,
        "uploads": uploads_table,
        "archive": archive_table,
        "search": search_table,
        "map": map_table,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=tables)
    parser.add_argument("--clips", type=int, default=192)
    parser.add_argument("--points", type=int, default=100_000)
    parser.add_argument("--archive", type=Path, help="where to keep the made-up archive for another run")
    parser.add_argument("--screenshots", type=Path, help="a folder for pictures of the map")
    arguments = parser.parse_args()
    print(machine())
    for name in [arguments.only] if arguments.only else tables:
        with tempfile.TemporaryDirectory() as folder:
            print()
            tables[name](arguments, Path(folder))


if __name__ == "__main__":
    main()
