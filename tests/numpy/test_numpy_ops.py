"""Which ops a NumPy program leaves, as stock TensorBoard reads them."""

from tests.support import report, run_python

# Each line ends with the ops that it must give. The loop makes the interpreter specialise calls.
PROGRAM = """
import numpy as np
a = np.array([[1.0, 2.0], [3.0, 5.0]])  # array
b = a * 2 + a  # multiply add
b -= a  # subtract
np.sqrt(a, out=b)  # sqrt
np.divmod(a, 2)  # divmod
a @ b  # matmul
a.dot(b), np.dot(a, b), np.dot(a, a, b)  # dot dot dot
np.einsum("ij,jk", a, b)  # einsum
a.sum(), a.std(axis=0), np.nanmean(a)  # sum std nanmean
np.add.reduce(a), np.multiply.outer(a, a)  # add.reduce multiply.outer
np.add.accumulate(a), np.add.reduceat(a, [0])  # add.accumulate add.reduceat
np.add.at(b, [0, 0], 1.0)  # add.at
np.where(a > 2, a, 0)  # greater where
np.concatenate([a] * 40), np.stack([a, b]), np.roll(a, 1)  # concatenate stack roll
np.linalg.solve(a, b), np.linalg.eigh(a), np.fft.fft(a)  # linalg.solve linalg.eigh fft.fft
a.astype(np.float16), a.astype(float, copy=False)  # astype
a.T.reshape(4), a.reshape(4)  # reshape
a[0], a[:, ::-1], np.asarray(a), np.transpose(a), np.broadcast_arrays(a, b), np.shape(a)
np.empty_like(a), a[0, 1] * a[1, 1], a.item(0)
a[[1, 0]]  # getitem
b[0] = a[1]  # setitem
b[1:] += 1  # add
b[0, 0] = 1
b[0, 0] = np.inf  # setitem
b[0, 0] - b[0, 0]  # getitem getitem subtract
b.fill(0)  # fill
np.apply_along_axis(lambda row: -row, 0, a)[0]  # negative zeros_like setitem negative setitem
str(a), float(a[0, 0]), f"{a[0, 0]:.1f}", a.tolist()  # str float format tolist
for _ in range(99): np.array(a), a.copy()  # 99 array copy
a.astype(">f8") + a.astype(np.longdouble)  # astype astype add
np.array(["a"])[0], np.array([None])[0]  # array array
"""


def ops_by_line(view, program):
    lines = {}
    for execution in view.executions:
        frames = [frame for frame in view.stack(execution) if frame.path == str(program)]
        if frames:
            lines.setdefault(frames[0].line, []).append(execution)
    return lines


def test_each_call_is_one_op_and_a_view_is_none(script, runs, stock):
    program = script(PROGRAM)
    run_python(program, OPSCOPE_DIR=runs)
    ops = ops_by_line(stock(runs / "latest"), program)
    found, wanted = {}, {}
    for number, line in enumerate(program.read_text().splitlines(), 1):
        code, _, names = line.partition("  # ")
        words = names.split()
        wanted[code] = words[1:] * int(words[0]) if names[:1].isdigit() else words
        found[code] = [op["op_type"] for op in ops.get(number, [])]
    assert found == wanted


def test_ops_link_producer_to_consumer_and_can_be_filtered(script, runs, stock):
    program = script("""
        import numpy as np
        roots = np.sqrt(np.arange(-1.0, 3.0))
        np.exp(roots).sum()
    """)
    run_python(program, OPSCOPE_DIR=runs, OPSCOPE_OPS="sqrt|exp", OPSCOPE_MODE="CONCISE_HEALTH")
    sqrt, exp = stock(runs / "latest").executions
    assert exp["input_tensor_ids"] == sqrt["output_tensor_ids"]
    assert sqrt["debug_tensor_values"][0][1:] == [4, 0, 0, 1]  # Size, -Inf, +Inf and NaN.


def test_the_short_path_records_what_the_general_one_does(script, tmp_path):
    # The first turn defines the stacks. Any breakpoint keeps an op off the short path.
    program = script("for _ in range(3):" + PROGRAM.replace("\n", "\n    "))

    def ops(name, **settings):
        run_python(program, OPSCOPE_DIR=tmp_path / name, **settings)
        listed = report("ops", tmp_path / name)["ops"]
        ids = {}
        for op in listed:
            for side in ("inputs", "outputs"):
                op[side] = [ids.setdefault(tensor, len(ids)) for tensor in op[side]]
            for varying in ("id", "pid", "time", "duration"):
                del op[varying]
        return listed

    short = ops("short")
    assert len(short) > 100
    assert short == ops("general", OPSCOPE_BREAK="op == 'none'")
