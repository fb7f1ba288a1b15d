"""Small programs that several test files record. They do not use NumPy, whose ops would show."""

import textwrap

from tests.support import run_python

HOSTILE = '<img src=x onerror="window.owned=1">\x1b[31m\x1b]0;title\x07</script>'

DIVERGING = """
    import sys
    from array import array
    import opscope

    def grow(u):
        grown = array("f", (x * 1e3 for x in u))
        opscope.record(sys.argv[1], [u], [grown])  # origin
        return grown

    def flux(u):
        out = array("f", (x - u[0] for x in u))
        opscope.record("Flux", [u], [out, array("q", [7])])  # flux
        return out

    def through_a_library(function, u):
        return function(u)

    opscope.hide_frames(through_a_library)
    u = array("f", [1, -2, 3])  # <b>start</b>
    for _ in range(13):
        u = through_a_library(grow, u)  # call
        residual = flux(u)
    opscope.check("residual", residual)  # check
"""

# For each line of its input, records that many ops, or a NaN.
OBEDIENT = """
    import sys
    import opscope

    for line in sys.stdin:
        for number in range(0 if line == "nan\\n" else int(line)):
            opscope.record("Tick", [], [float(number)])
        if line == "nan\\n":
            opscope.check("late", float("nan"))
"""


def record(folder, source, *arguments, **keywords):
    """Runs the text as folder/program.py into folder/runs, and returns the two paths."""
    program = folder / "program.py"
    program.write_text(textwrap.dedent(source).lstrip("\n"))
    run_python(program, *arguments, OPSCOPE_DIR=folder / "runs", **keywords)
    return program, folder / "runs"
