"""Runs the code in the manual, and checks its links.

A fenced block whose opening line has `file=NAME` is saved under that name. The blocks of a page that have `test` run
in order: the `python` ones as one program, the `cpp` and `c` ones as the body of one `main`, and each command of a
`console` block against the output that follows it. A block inside an HTML comment sets up the others unseen.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("WEFT_BUILD_DIR", ROOT / "build"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMPILERS = {"cpp": [os.environ.get("CXX", "c++"), "-std=c++20"], "c": [os.environ.get("CC", "cc"), "-std=c11"]}


def get_tested_blocks(page, language):
    blocks = FENCE.findall(page.read_text())
    return [code for name, words, code in blocks if name == language and "test" in words.split()]


def list_cases(*languages):
    cases = [(page, language) for page in PAGES for language in languages if get_tested_blocks(page, language)]
    return [pytest.param(page, language, id=f"{page.stem}-{language}") for page, language in cases]


@pytest.fixture
def run(page, tmp_path):
    """Saves the page's files in a temporary directory, and returns a function that runs a command there."""
    for _, words, code in FENCE.findall(page.read_text()):
        if name := re.search(r"file=(\S+)", words):
            (tmp_path / name[1]).write_text(code)
    path = os.pathsep.join([str(BUILD / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "WEFT_CACHE_DIR": str(tmp_path / "cache")}

    def run_command(command, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, cwd=tmp_path, env=environment, text=True, timeout=300, **pipes, **options)

    return run_command


def require_success(process):
    assert process.returncode == 0, process.stdout


@pytest.mark.parametrize(("page", "language"), list_cases("python"))
def test_python_blocks_run(page, language, run, tmp_path):
    header = "import numpy as np\nimport warp as wp\n\nwp.set_device('cpu')\n"
    (tmp_path / "page.py").write_text("\n".join([header, *get_tested_blocks(page, language)]))
    require_success(run([sys.executable, "-m", "weft", "page.py"]))


@pytest.mark.parametrize(("page", "language"), list_cases("cpp", "c"))
def test_c_and_cpp_blocks_run(page, language, run, tmp_path):
    lines = "".join(get_tested_blocks(page, language)).splitlines()
    includes = ["#include <assert.h>", f"#include <weft/{'weft' if language == 'cpp' else 'c_api'}.h>"]
    includes += [line for line in lines if line.startswith("#include")]
    body = [line for line in lines if not line.startswith("#include")]
    (tmp_path / f"page.{language}").write_text("\n".join([*includes, "int main(void) {", *body, "}\n"]))
    library = BUILD / "runtime"
    options = [f"-I{ROOT / 'include'}", f"-L{library}", f"-Wl,-rpath,{library}"]
    require_success(run([*COMPILERS[language], f"page.{language}", *options, "-lweft", "-o", "page"]))
    require_success(run(["./page"]))


@pytest.mark.parametrize(("page", "language"), list_cases("console"))
def test_commands_print_what_is_shown(page, language, run):
    for block in get_tested_blocks(page, language):
        for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *lines = entry.splitlines()
            typed = [line[4:] + "\n" for line in lines if line.startswith(">>> ")]
            shown = [line for line in lines if not line.startswith(">>> ")]
            assert run(command, shell=True, input="".join(typed)).stdout.splitlines() == shown


def get_anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in get_anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
