"""The wrapper stands in for functions, methods, generators and coroutines."""

import asyncio
import copy
import inspect
import pickle
import sys
import threading
import types

from filtering.support import caught, expect, f1, run
from fw import core
from opscope import filter_traceback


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
