"""The server's latency, its throughput beside the command line's, its memory, and the map at 100,000 clips."""

import argparse
import http.client
import io
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil
import soundfile
from playwright.sync_api import sync_playwright

from benchmarks.harness import SAMEVOICE, SHARED, campplus, machine, print_table, run
from samevoice.audio.samples import read_audio
from samevoice.formats.inputs import media_files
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


@contextmanager
def server(folder, *options):
    command = [*SAMEVOICE, "serve", "--port", "0", "--library", folder / "voices.sqlite", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            found = next(filter(None, (re.search(r"http://127.0.0.1:(\d+)", line) for line in process.stderr)))
            yield int(found[1]), psutil.Process(process.pid)
        finally:
            process.send_signal(signal.SIGINT)


def form(content):
    """Built beforehand, since the clients share the server's cores."""
    request = httpx.Request("POST", "http://127.0.0.1", files={"audio": content})
    return request.read(), {"Content-Type": request.headers["content-type"]}


def client(port, forms):
    """The status and the seconds of each request, on one connection."""
    connection, outcomes = http.client.HTTPConnection("127.0.0.1", port), []
    for body, headers in forms:
        started = time.perf_counter()
        connection.request("POST", "/v1/embed", body, headers)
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
    tables = {"embedding": embedding_table, "map": map_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=tables)
    parser.add_argument("--clips", type=int, default=192)
    parser.add_argument("--points", type=int, default=100_000)
    parser.add_argument("--screenshots", type=Path, help="a folder for pictures of the map")
    arguments = parser.parse_args()
    print(machine())
    for name in [arguments.only] if arguments.only else tables:
        with tempfile.TemporaryDirectory() as folder:
            print()
            tables[name](arguments, Path(folder))


if __name__ == "__main__":
    main()
