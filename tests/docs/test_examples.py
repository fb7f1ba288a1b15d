"""The manual's whole programs are built and run, and its links lead somewhere."""

import re

import pytest

from tests.support import BUILD, ROOT, marked_line, report, run, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLAMED = "opscope why names this line"


def examples(language, sign):
    for page in PAGES:
        blocks = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
        for number, block in enumerate(blocks, 1):
            if sign in block:
                yield pytest.param(block, id=f"{page.stem}-{number}")


def assert_blames_marked_line(source, runs):
    origin = report("why", runs, status=1)["origin"]
    assert (origin["file"], origin["line"]) == (str(source), marked_line(source, BLAMED))


@pytest.mark.parametrize("text", list(examples("cpp", BLAMED)))
def test_a_cpp_example_is_blamed_where_it_says(text, script, runs, tmp_path):
    source, program, lib = script(text, "example.cc"), tmp_path / "example", BUILD / "lib"
    flags = ["-std=c++17", "-O2", "-g1", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}"]
    run("c++", *flags, source, f"-L{lib}", f"-Wl,-rpath,{lib}", "-lopscope", "-o", program)
    run(program, OPSCOPE_DIR=runs)
    assert_blames_marked_line(source, runs)


@pytest.mark.parametrize("text", list(examples("python", BLAMED)))
def test_a_python_example_is_blamed_where_it_says(text, script, runs):
    source = script(text)
    run_python(source, OPSCOPE_DIR=runs)
    assert_blames_marked_line(source, runs)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "code", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
