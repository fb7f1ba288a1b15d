"""The manual's examples are compiled or run, and its links lead somewhere."""

import re

import pytest

from tests.model.cali_files import write_cali
from tests.support import BUILD, ROOT, marked_line, report, run, run_opscope, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLAMED = "opscope why names this line"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def examples(language, blamed):
    for page in PAGES:
        for number, block in enumerate(blocks(page, language), 1):
            if (BLAMED in block) == blamed:
                yield pytest.param(block, id=f"{page.stem}-{number}")


def assert_blames_marked_line(source, runs):
    origin = report("why", runs, status=1)["origin"]
    assert (origin["file"], origin["line"]) == (str(source), marked_line(source, BLAMED))


@pytest.mark.parametrize("text", list(examples("cpp", blamed=True)))
def test_a_cpp_example_is_blamed_where_it_says(text, script, runs, tmp_path):
    source, program, lib = script(text, "example.cc"), tmp_path / "example", BUILD / "lib"
    flags = ["-std=c++17", "-O2", "-g1", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}"]
    run("c++", *flags, source, f"-L{lib}", f"-Wl,-rpath,{lib}", "-lopscope", "-o", program)
    run(program, OPSCOPE_DIR=runs)
    assert_blames_marked_line(source, runs)


@pytest.mark.parametrize("text", list(examples("python", blamed=True)))
def test_a_python_example_is_blamed_where_it_says(text, script, runs):
    source = script(text)
    run_python(source, OPSCOPE_DIR=runs)
    assert_blames_marked_line(source, runs)


@pytest.mark.parametrize("text", list(examples("cpp", blamed=False)))
def test_any_other_cpp_example_compiles(text, script):
    lua = run("pkg-config", "--cflags", "lua5.4").stdout.split()
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}", *lua]
    run("c++", "-fsyntax-only", *flags, script(text, "example.cc"))


def python_of(page):
    return "".join(block for block in blocks(page, "python") if BLAMED not in block)


@pytest.mark.parametrize("page", list(filter(python_of, PAGES)), ids=lambda page: page.stem)
def test_a_pages_other_python_examples_run_in_order(page, script, tmp_path):
    diverging = "import numpy as np; print(np.sqrt(np.ones(2) * -1e5))"
    run_python("-c", diverging, OPSCOPE_DIR=tmp_path / "runs", OPSCOPE_MODE="FULL_TENSOR")
    for day in range(3):
        regions = {"main": 3.0, "main/solve": 2.0, "main/solve/flux": 1.0}
        write_cali(
            tmp_path / "nightly" / f"{day}.cali", regions, launchdate=day, jobsize=128, test="a"
        )
    source = script(python_of(page))
    env = "caliper" if "plot_" in source.read_text() else "test"
    run_python(source, env=env, cwd=tmp_path, PYTHONPATH=f"{BUILD / 'python'}:{ROOT}")


def test_every_command_is_in_the_manual_and_has_an_example():
    listing = run_opscope("--help").stdout
    commands = re.findall(r"^  (\w+)  ", listing.partition("Examples:")[0], re.M)
    assert {"run", "why", "debug"} < set(commands) and "Examples:\n  opscope " in listing
    for command in commands:
        shown = run_opscope(command, "--help").stdout.partition("Examples:\n")[2]
        assert f"opscope {command} " in shown, command
        assert f"opscope {command}" in (ROOT / "docs" / "commands.md").read_text(), command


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
