"""The manual's `sh` and `pycon` blocks, run in order in an empty folder."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def _runs(page):
    return any(language in ("sh", "pycon") for language, _ in BLOCK.findall(page.read_text()))


@pytest.mark.parametrize("page", list(filter(_runs, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    """An `output` block holds lines that the `sh` block before it must have printed."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "data", "data", ignore=shutil.ignore_patterns("results"))
    shutil.copytree(ROOT / "docs" / "examples", "docs/examples")
    names, printed = {}, ""
    for language, code in BLOCK.findall(page.read_text()):
        if language == "sh":
            if re.search(r"tacstats report|quarto ", code) and not shutil.which(
                "quarto", path=PATH
            ):
                pytest.skip("Quarto is not installed")
            command, environment = ["bash", "-euc", code], os.environ | {"PATH": PATH}
            done = subprocess.run(command, capture_output=True, text=True, env=environment)
            assert done.returncode == 0, code + done.stderr
            printed = done.stdout
        elif language == "output":
            assert [line for line in code.splitlines() if line not in printed] == [], printed
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            runner = doctest.DocTestRunner(
                optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
            )
            assert runner.run(test, clear_globs=False).failed == 0
            names = test.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
