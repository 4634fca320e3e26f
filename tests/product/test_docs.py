"""Each page's `sh` and `python` blocks run as written, in order, and connect to nothing."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in sorted((ROOT / "docs").glob("*.md")) if BLOCK.search(page.read_text())]
STRACE = shutil.which("strace")


def as_script(page):
    """A page's Python blocks share their names, so they run as one program, at the place of the last."""
    blocks = BLOCK.findall(page.read_text())
    program = "\n".join(code for language, code in blocks if language == "python")
    last = max((place for place, (language, _) in enumerate(blocks) if language == "python"), default=None)
    steps = [
        f"python - <<'END'\n{program}\nEND" if place == last else code
        for place, (language, code) in enumerate(blocks)
        if language == "sh" or place == last
    ]
    return "\n".join(steps)


@pytest.fixture(scope="module", params=PAGES, ids=lambda page: page.name)
def ran(request, tmp_path_factory):
    """The finished process, and the file of its network calls."""
    folder = tmp_path_factory.mktemp("docs")
    shutil.copytree(ROOT / "examples", folder / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment |= dict.fromkeys(["HF_ENDPOINT", "MODELSCOPE_ENDPOINT"], "http://127.0.0.1:9")
    tracing = [STRACE, "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg", "-o", "calls"] if STRACE else []
    command = [*tracing, "bash", "-euc", as_script(request.param)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True), folder / "calls"


def test_examples_run(ran):
    process, _ = ran
    assert process.returncode == 0, process.stderr


@pytest.mark.skipif(not STRACE, reason="needs strace, which also sees what compiled libraries do")
def test_examples_open_no_connection(ran):
    calls = ran[1].read_text()
    assert "exited with 0" in calls
    assert "AF_INET" not in calls


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
