"""What filter_traceback does, in the mode that the first argument names. Prints a JSON object with
the failure, or null, of each case."""

import asyncio
import copy
import dataclasses
import functools
import gc
import inspect
import io
import json
import pdb
import pickle
import subprocess
import sys
import threading
import traceback
import types
import weakref

import fwtools
import opscope
from fw import core
from opscope import DebugOptions, filter_traceback

FULL = sys.argv[1] == "full"
opscope.hide_frames("fw")
run = filter_traceback(core.run)


def f3():
    f2()


def f2():
    f1()


def f1():
    raise ValueError("from the user")


def caught(function, *arguments):
    try:
        function(*arguments)
    except BaseException as error:
        return error
    raise AssertionError("nothing was raised")


def names(error):
    return [frame.name for frame in traceback.extract_tb(error.__traceback__)]


def note(count):
    if count == 1:
        return "opscope hid 1 internal frame; set OPSCOPE_TRACEBACK=full to see it."
    return f"opscope hid {count} internal frames; set OPSCOPE_TRACEBACK=full to see them."


def expect(error, frames, hidden=None, full=FULL):
    """`frames` are the whole traceback's, with a minus before each that filtering drops."""
    frames = frames.split()
    wanted = [name.lstrip("-") for name in frames if full or name[0] != "-"]
    assert names(error) == wanted, names(error)
    if hidden is None:
        hidden = sum(name[0] == "-" for name in frames)
    notes = getattr(error, "__notes__", [])
    assert notes == ([note(hidden)] if hidden and not full else []), notes


def case_01_02_user_raises():
    error = caught(run, f3)
    expect(error, "caught -run -dispatch f3 f2 f1")
    assert (type(error), error.args) == (ValueError, ("from the user",))


def case_03_framework_rejects_an_argument():
    def user():
        core.reject()

    expect(caught(run, user), "caught -run -dispatch user reject validate")


def case_04_only_internal_frames():
    expect(caught(run, core.reject), "caught run dispatch reject validate")


def case_05_nested_boundaries():
    def outer():
        run(inner)

    def inner():
        run(f1)

    expect(caught(run, outer), "caught -run -dispatch outer -run -dispatch inner -run -dispatch f1")


def case_06_framework_bug():
    @opscope.register_framework_bug
    class Bug(Exception):
        pass

    class Kind(Bug):
        pass

    def user():
        core.translate(f1, Kind)

    error = caught(run, user)
    expect(error, "caught run dispatch user translate")
    expect(error.__cause__, "translate run dispatch f1")


def case_07_cause_context_and_suppression():
    def user(how):
        try:
            core.run(f1)
        except ValueError as first:
            if how == "cause":
                raise KeyError from first
            if how == "none":
                raise KeyError from None
            raise KeyError

    for how in ("cause", "context", "none"):
        error = caught(run, user, how)
        expect(error, "caught -run -dispatch user", hidden=4)
        expect(error.__context__, "user -run -dispatch f1", hidden=0)
        assert error.__cause__ is (error.__context__ if how == "cause" else None)
        assert error.__suppress_context__ == (how != "context")


def case_07_note_moves_to_the_outermost_exception():
    def user():
        raise KeyError from caught(run, f1)

    error = caught(run, user)
    expect(error, "caught -run -dispatch user", hidden=4)
    assert not hasattr(error.__cause__, "__notes__")


def case_08_groups():
    if sys.version_info < (3, 11):
        from exceptiongroup import ExceptionGroup as Group
    else:
        Group = ExceptionGroup
    twice, once = caught(core.run, f1), caught(core.run, f2)

    def user():
        raise Group("outer", [twice, Group("inner", [twice, once])])

    expect(caught(run, user), "caught -run -dispatch user", hidden=6)
    expect(twice, "caught -run -dispatch f1", hidden=0)
    expect(once, "caught -run -dispatch f2 f1", hidden=0)


def case_08_cycle_and_long_chain():
    errors = [caught(core.run, f1) for _ in range(5000)]
    for error, context in zip(errors, errors[1:] + errors[:1]):
        error.__context__ = context

    def user():
        raise KeyError from errors[0]

    expect(caught(run, user), "caught -run -dispatch user", hidden=10002)
    expect(errors[-1], "caught -run -dispatch f1", hidden=0)


def case_09_line_and_carets():
    def cleans_up(zero=0):
        try:
            return 5 + 1 / zero
        finally:
            zero = None

    def raises_again(zero=0):
        try:
            return 5 + 1 / zero
        except ZeroDivisionError:
            raise

    for user in (cleans_up, raises_again):
        plain, filtered = (
            traceback.format_tb(caught(runner, user).__traceback__)[-1] for runner in (core.run, run)
        )
        assert filtered == plain and "5 + 1 / zero" in filtered
        assert "~~^~~~~~" in filtered or sys.version_info < (3, 11)


def case_10_generator():
    closed = []

    def user():
        try:
            received = yield 1
            try:
                yield received
            except KeyError:
                yield "handled"
            f1()
        finally:
            closed.append(True)

    drive = filter_traceback(core.drive)
    generator = drive(user())
    assert inspect.isgeneratorfunction(drive) and inspect.isgenerator(generator)
    assert (next(generator), generator.send(7), generator.throw(KeyError())) == (1, 7, "handled")
    expect(caught(next, generator), "caught -drive user f1")

    generator = drive(user())
    next(generator)
    generator.close()
    assert closed == [True, True] and inspect.getgeneratorstate(generator) == "GEN_CLOSED"

    def returns():
        yield 1
        return (2, 3)

    def delegates():
        yield (yield from drive(returns()))

    assert list(delegates()) == [1, (2, 3)]


def case_10_coroutine():
    wait = filter_traceback(core.wait)
    assert inspect.iscoroutinefunction(wait)

    async def user():
        await asyncio.sleep(0)
        f1()

    async def main():
        assert await wait(asyncio.sleep(0, "value")) == "value"
        task = asyncio.create_task(wait(asyncio.sleep(60)))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        try:
            await wait(user())
        except ValueError as error:
            return error

    expect(asyncio.run(wait(main())), "main -wait user f1")


def case_10_async_generator():
    relay = filter_traceback(core.relay)

    async def user():
        yield 1
        await asyncio.sleep(0)
        yield 2
        f1()

    @filter_traceback
    async def echo():
        try:
            yield (yield "ready")
        except KeyError:
            yield "handled"

    async def main():
        echoing = echo()
        assert inspect.isasyncgen(echoing)
        assert (await anext(echoing), await echoing.asend(5)) == ("ready", 5)
        assert await echoing.athrow(KeyError()) == "handled"
        await echoing.aclose()
        items = []
        try:
            async for item in relay(user()):
                items.append(item)
        except ValueError as error:
            assert items == [1, 2]
            return error

    expect(asyncio.run(main()), "main -relay user f1")


def case_10_generator_based_coroutine():
    @filter_traceback
    @types.coroutine
    def old_style():
        return (yield from filter_traceback(core.wait)(asyncio.sleep(0, 5)))

    async def main():
        return await old_style()

    assert asyncio.run(main()) == 5


def case_11_control_flow():
    def user(kind):
        raise kind

    for kind in (KeyboardInterrupt, StopIteration, StopAsyncIteration, GeneratorExit, SystemExit,
                 MemoryError, asyncio.CancelledError):
        expect(caught(run, user, kind), "caught run dispatch user")


def case_12_unknown_code_is_kept():
    nameless = {}
    exec("def generated(function): function()", nameless)
    expect(caught(run, nameless["generated"], f1), "caught -run -dispatch generated f1")
    nameless["__name__"] = 5
    expect(caught(run, nameless["generated"], f1), "caught -run -dispatch generated f1")
    expect(caught(run, fwtools.helper, f1), "caught -run -dispatch helper f1")


def case_12_module_by_name_then_by_path():
    for file, scope, frames in [
        ("<string>", {"__name__": "fw.made"}, "-made"),
        ("/src/fw/made.py", {}, "-made"),
        ("/src/fwtools/made.py", {}, "made"),
        ("/src/fw/made.py", {"__name__": "mine"}, "made"),
    ]:
        exec(compile("def made(function): function()", file, "exec"), scope)
        expect(caught(run, scope["made"], f1), f"caught -run -dispatch {frames} f1")


def case_13_one_level_of_a_recursion():
    def recurse(level):
        __tracebackhide__ = level == 2
        return recurse(level - 1) if level else f1()

    error = caught(filter_traceback(recurse), 3)
    expect(error, "caught recurse -recurse recurse recurse f1")
    levels = [frame.f_locals.get("level") for frame, _ in traceback.walk_tb(error.__traceback__)]
    assert levels[1:-1] == ([3, 2, 1, 0] if FULL else [3, 1, 0])


def case_13_marker_in_globals():
    scope = {"__tracebackhide__": True}
    exec("def hidden(f): shown(f)\ndef shown(f):\n __tracebackhide__ = False\n f()", scope)
    expect(caught(run, scope["hidden"], f1), "caught -run -dispatch -hidden shown f1")


def case_14_frozen_exception():
    @dataclasses.dataclass(frozen=True)
    class Frozen(Exception):
        code: int

    original = Frozen(3)

    def user():
        raise original

    assert caught(run, user) is original
    expect(original, "caught -run -dispatch user")


def case_15_pickled_into_a_process_without_opscope():
    program = "import pickle, sys; print(getattr(pickle.load(sys.stdin.buffer), '__notes__', []))"
    loaded = subprocess.run([sys.executable, "-I", "-S", "-c", program], check=True,
                            input=pickle.dumps(caught(run, f1)), capture_output=True)
    assert loaded.stdout.decode().strip() == str([] if FULL else [note(2)])


def case_16_arguments_are_freed_at_once():
    class Argument:
        pass

    argument = Argument()
    reference = weakref.ref(argument)
    gc.disable()
    try:
        run(lambda argument: f1(), argument)
    except ValueError:
        del argument
    assert reference() is None
    gc.enable()


def case_17_post_mortem():
    output = io.StringIO()
    debugger = pdb.Pdb(stdin=io.StringIO("up\nup\nquit\n"), stdout=output, nosigint=True, readrc=False)
    debugger.use_rawinput = False
    debugger.reset()
    debugger.interaction(None, caught(run, f2).__traceback__)
    stops = [line.rpartition(")")[0].rpartition(")")[2] for line in output.getvalue().splitlines()
             if "> /" in line]
    assert stops == ["f1(", "f2(", "dispatch(" if FULL else "caught("], stops


def case_18_setter_applies_on_other_threads():
    errors = []
    opscope.set_debug_options(DebugOptions(interpreter_traceback=not FULL))
    thread = threading.Thread(target=lambda: errors.append(caught(run, f1)))
    thread.start()
    thread.join()
    opscope.set_debug_options(DebugOptions(None))
    expect(errors[0], "caught -run -dispatch f1", full=not FULL)
    expect(caught(run, f1), "caught -run -dispatch f1")


def case_options_take_precedence_in_order():
    frames = "caught -run -dispatch f1"
    flipped = filter_traceback(debug_options=DebugOptions(not FULL))(core.run)
    opscope.set_debug_options(DebugOptions(FULL))
    expect(caught(flipped, f1), frames, full=not FULL)
    with opscope.scoped_debug_options(DebugOptions(FULL)):
        expect(caught(flipped, f1), frames)
        with opscope.scoped_debug_options(DebugOptions(not FULL)):
            expect(caught(run, f1), frames, full=not FULL)
            elsewhere = []
            thread = threading.Thread(target=lambda: elsewhere.append(caught(run, f1)))
            thread.start()
            thread.join()
        expect(elsewhere[0], frames)
        expect(caught(run, f1), frames)
    opscope.set_debug_options(DebugOptions(None))


def case_full_option_survives_an_enclosing_boundary():
    whole = filter_traceback(core.run, debug_options=DebugOptions(interpreter_traceback=True))
    expect(caught(run, whole, f1), "caught run dispatch run dispatch f1")


def case_rules_for_functions_classes_and_paths():
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*arguments):
            return function(*arguments)

        return wrapper

    @decorate
    def hidden(function):
        function()

    class Engine:
        def step(self, function):
            self.kept(function)

        @staticmethod
        def kept(function):
            function()

    scope = {"__name__": "elsewhere"}
    exec(compile("def far(function): function()", "/opt/engine/far.py", "exec"), scope)
    opscope.hide_frames(hidden, Engine, "/opt/engine")
    opscope.keep_frames(Engine.kept)
    expect(caught(run, hidden, f1), "caught -run -dispatch wrapper -hidden f1")
    expect(caught(run, Engine().step, f1), "caught -run -dispatch -step kept f1")
    expect(caught(run, scope["far"], f1), "caught -run -dispatch -far f1")
    for bad in (5, len, None):
        assert "hide_frames() takes" in str(caught(opscope.hide_frames, bad))


def case_keep_rule_beats_a_module_rule():
    scope = {"__name__": "fw.api"}
    exec("def entry(function): function()", scope)
    opscope.keep_frames("fw.api")
    expect(caught(run, scope["entry"], f1), "caught -run -dispatch entry f1")


def case_rule_ends_with_its_code_object():
    for index in range(50):
        scope = {}
        exec("def made(function): function()", scope)
        if index % 2:
            opscope.hide_frames(scope["made"])
        expect(caught(run, scope["made"], f1), f"caught -run -dispatch {'-' * (index % 2)}made f1")
        scope.clear()


def case_users_notes_stay():
    def user():
        error = ValueError()
        error.__notes__ = ["mine"]
        raise error

    assert caught(run, run, user).__notes__ == ["mine"] + ([] if FULL else [note(4)])


@filter_traceback
def documented(first, *, second=2):
    """Text."""
    return first, second


class Model:
    @filter_traceback
    def method(self, function):
        return self, core.run(function)

    @filter_traceback
    @classmethod
    def of_class(cls):
        return cls

    @filter_traceback
    @staticmethod
    def static(value):
        return value

    builtin = filter_traceback(len)


def case_wrapper_behaves_like_the_function():
    model = Model()
    assert model.method(int) == Model.method(model, int) == (model, 0)
    assert (model.of_class(), model.static(4), model.builtin("ab")) == (Model, 4, 2)
    expect(caught(model.method, f1), "caught method -run -dispatch f1")
    assert documented(1, second=5) == (1, 5)
    assert (documented.__name__, documented.__doc__) == ("documented", "Text.")
    assert str(inspect.signature(documented)) == "(first, *, second=2)"
    assert pickle.loads(pickle.dumps(documented)) is copy.deepcopy(documented) is documented
    expect(caught(pickle.loads(pickle.dumps(run)), f1), "caught -run -dispatch f1")
    assert "takes a callable" in str(caught(filter_traceback, None))
    shared = (item for item in ())
    assert filter_traceback(lambda: shared)() is shared


def case_deep_recursion_ends_in_an_exception():
    @filter_traceback
    def recurse():
        recurse()

    def on_small_stack():
        errors.append(caught(recurse))

    errors = []
    limit, size = sys.getrecursionlimit(), threading.stack_size(1 << 20)
    sys.setrecursionlimit(10**6)
    thread = threading.Thread(target=on_small_stack)
    thread.start()
    thread.join()
    sys.setrecursionlimit(limit)
    threading.stack_size(size)
    assert type(errors[0]) is RecursionError


results = {}
for name, case in list(globals().items()):
    if name.startswith("case_"):
        try:
            results[name] = case()
        except Exception:
            results[name] = traceback.format_exc()
print(json.dumps(results))
