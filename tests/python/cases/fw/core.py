def run(function, *arguments):
    return dispatch(function, arguments)


def dispatch(function, arguments):
    return function(*arguments)


def reject():
    validate()


def validate():
    raise TypeError("bad argument")


def translate(function, error_type):
    try:
        run(function)
    except ValueError as error:
        raise error_type("translated") from error


def drive(generator):
    return (yield from generator)


async def wait(awaitable):
    return await awaitable


async def relay(generator):
    async for item in generator:
        yield item
