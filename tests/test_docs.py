"""The manual's examples run and print what it shows, and its links lead somewhere."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import earmark
from earmark import cli
from tests.support import ROOT
from tests.support.manual import PAGES, blocks, commands, not_printed, prose

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """The pages share their stored replies, so that a model hears each clip once."""
    return tmp_path_factory.mktemp("store")


def printed_by(block, capsys):
    """Runs a block. Plain earmark commands run in this process, which saves starting Python."""
    lines = block.code.replace("\\\n", " ").splitlines()
    if block.language == "python":
        return subprocess_output([sys.executable, "-c", block.code])
    printed = ""
    for line in lines:
        if plain := re.fullmatch(r"earmark ([^|<>$*&]*)(?:> (\S+))?", line):
            status = cli.main(shlex.split(plain[1], comments=True))
            out, err = capsys.readouterr()
            assert status == 0, f"{line}\n{out}\n{err}"
            if plain[2]:
                Path(plain[2]).write_text(out, encoding="utf-8")
            else:
                printed += out
        else:
            printed += subprocess_output(["bash", "-ec", line])
    return printed


def subprocess_output(words):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        words, capture_output=True, encoding="utf-8", check=False, env=os.environ | {"PATH": path}
    )
    assert done.returncode == 0, f"{words[-1]}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@each_page
def test_the_examples_run_and_print_what_is_shown(page, store, capsys):
    Path(".earmark").symlink_to(store, target_is_directory=True)
    if page.parent.name != "guides":  # A guide must tell its reader to do this.
        assert cli.main(["demo", "--copy", "calls"]) == 0
        capsys.readouterr()
    printed = ""
    for block in blocks(page):
        if block.file:
            block.save()
        elif block.remark.startswith("not run") or block.language == "yaml":
            for words in commands(block.code):
                cli.parser(words[0]).parse_args(words)
            printed = None
        elif block.language in ("sh", "python"):
            printed = printed_by(block, capsys)
        elif block.language == "output" and printed is not None:
            assert not not_printed(block, printed), printed


@pytest.mark.parametrize(
    ("remark", "shown", "found"),
    [
        ("", "a 5.0% (1.0 to 9.0)\nb ... s", True),
        ("", "a 6.0% (1.0 to 9.0)", False),
        ("", "a 5.0%", False),
        ("", "b ...\na ...", False),
        ("figures vary", "b 7.25 s\na 16.0% (interval too wide to show)", True),
        ("figures vary", "b 7%", False),
        ("figures vary", "c ...", False),
    ],
)
def test_output_that_was_not_printed_is_noticed(remark, shown, found):
    Path("page.md").write_text(f"<!-- {remark} -->\n```output\n{shown}\n```\n")
    (block,) = blocks(Path("page.md"))
    assert (not not_printed(block, "title\na   5.0% (1.0 to 9.0)\n---\nb   2 s\n")) == found


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    names = [page.relative_to(ROOT).as_posix() for page in others]
    assert [name for name in names if name not in prose(readme)] == []


def test_the_pages_that_the_source_names_are_there():
    files = [ROOT / "pyproject.toml", *ROOT.glob("benchmarks/*.py"), *ROOT.glob("src/**/*.py")]
    files += ROOT.glob("src/earmark/suites/*.md")
    text = "".join(file.read_text(encoding="utf-8") for file in files)
    assert [n for n in re.findall(r"\bdocs/[\w/-]+\.md", text) if not (ROOT / n).exists()] == []


@each_page
def test_the_files_that_a_page_names_are_there(page):
    folders = [ROOT, ROOT / "src/earmark"]
    names = re.findall(r"`(?:python )?((?:\w+/)+\w+\.py)\b", prose(page))
    assert [name for name in names if not any((f / name).exists() for f in folders)] == []


def test_the_page_of_commands_is_up_to_date():
    script = runpy.run_path(str(ROOT / "scripts/make_commands.py"))
    saved = script["FILE"].read_text(encoding="utf-8")
    assert saved == script["page"](), "Run `python scripts/make_commands.py`."


def test_the_guides_agent_understands_the_demo_and_only_guesses_without_it():
    page = (ROOT / "docs/guides/voice-agent.md").read_text()
    Path("agent.py").write_text(re.findall(r"(?s)# agent\.py\n(.*?)```", page)[0])
    systems = [f"{first}+python:agent.intent" for first in ("reference", "no-audio")]
    report = earmark.run(ROOT / "src/earmark/demo/manifest.jsonl", systems, task="classify")
    assert [result["metrics"]["accuracy"]["value"] for result in report.results] == [1, 0.25]
