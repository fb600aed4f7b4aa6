"""The manual's examples run, its links lead somewhere, and its picture of the layers is true."""

import ast
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
NOT_RUN = "# Not run by the tests: "
INSTALLING = ("pip ", "python3 -m venv ", "pytest")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return BLOCK.sub("", text_of(page))


def run_shell(code, command):
    for line in code.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if not words or line.startswith(INSTALLING):
            continue
        if words[0] == "heritas":
            command(words[1:], out=None)
        elif line.startswith("python bench/"):
            assert (ROOT / words[1]).is_file()
        else:
            subprocess.run(line, shell=True, check=True)


@pytest.mark.parametrize("page", [p for p in PAGES if "```" in text_of(p)], ids=lambda p: p.name)
def test_examples(page, example_files, command, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "work"))
    # The demo has a test of its own at full size.
    monkeypatch.setattr("heritas.cli.demo.SAMPLES", 300)
    monkeypatch.setattr("heritas.cli.demo.VARIANTS", 4000)
    names = {}
    for language, code in BLOCK.findall(text_of(page)):
        assert language in ("sh", "python", "text"), f"Give this block a language:\n{code}"
        if language == "python":
            compiled = compile(code, f"an example in {page.name}", "exec")
            if NOT_RUN not in code:
                exec(compiled, names)
        elif language == "sh" and NOT_RUN not in code:
            run_shell(code, command)


@each_page
def test_links(page):
    for target in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"\s]+)', prose_of(page)):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose_of(path).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], target


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text_of(PAGES[0])] == []


def test_imports_follow_the_architectures_table():
    section = text_of(ROOT / "docs/architecture.md").split("## The Python package")[1]
    rows = re.findall(r"^\| (`.*?) \|", section.split("\n## ")[0], re.MULTILINE)
    layers = {name: depth for depth, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    package = ROOT / "python/heritas"
    assert set(layers) == {path.parent.name for path in package.glob("*/__init__.py")}
    for path in package.glob("*/**/*.py"):
        own = path.relative_to(package).parts[0]
        for node in ast.walk(ast.parse(text_of(path))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("heritas."):
                other = node.module.split(".")[1]
                assert other == own or layers.get(other, -1) < layers[own], (path, other)
