"""Runs inside a rewritten Python script, as `_ap`. It reports each line to the tracer, and helps to force branches.

A mark is a look at a path that does not exist, which the tracer records with everything else.
"""

import atexit
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

MARKS = ""  # the rewriter sets these two
FORCED = False

MADE_UP = "sample"  # the text of a value that a forced run lacks
_FAULTS = (NameError, TypeError, AttributeError, LookupError, ImportError, FileNotFoundError)
_LONGEST_WAIT = 0.05
# A point is the number that the rewriter gave to a statement or a condition.
_reported: set[str] = set()
_turned: set[int] = set()  # conditions that were forced
_recovered: set[int] = set()  # statements that failed and were forgiven
_current = 0
_last_error: BaseException | None = None
_access, _sleep = os.access, time.sleep


def _report(name: str) -> None:
    if name not in _reported:
        _reported.add(name)
        _access(f"{MARKS}/{name}", os.F_OK)


def mark(point: int) -> bool:
    _report(f"ran-{point}")
    return True


class Leave(BaseException):
    """Takes the place of a jump, and gets no further than the statement that is shielded."""


class At:
    """Around one statement. In a forced run, a `lenient` one may fail without ending the script."""

    def __init__(self, point: int, lenient: bool = False, shielded: bool = False) -> None:
        self._point, self._lenient, self._shielded = point, lenient, shielded

    def __enter__(self) -> None:
        global _current
        _current = self._point
        mark(self._point)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        global _last_error
        if error is None:
            _report(f"done-{self._point}")
            return False
        arose_here = error is not _last_error
        _last_error = error
        if arose_here and isinstance(error, _FAULTS):
            cause = f"{type(error).__name__}: {error}"[:100]
            _report(f"broke-{self._point}-{cause.encode(errors='replace')[:110].hex()}")
        forgiven = FORCED and self._lenient and arose_here and isinstance(error, Exception)
        if forgiven:
            _recovered.add(self._point)
        return self._shielded or forgiven


def recovered(point: int) -> bool:
    failed = point in _recovered
    _recovered.discard(point)
    return failed


class _Anything(str):
    """Stands for a value that a forced run lacks. It is text, and also whatever else is asked of it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: object, **options: object) -> Any:
        _report(f"hollow-{_current}")  # whatever the real value would have done here was not seen
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter((self, self))

    def __await__(self) -> Any:
        yield from ()
        return self

    def _itself(self, *_: object) -> Any:
        return self

    def _nothing(self, *_: object) -> bool:
        return False

    def __format__(self, form: str) -> str:
        return str(self)

    def _one(self) -> int:
        return 1

    __getitem__ = __enter__ = __truediv__ = __sub__ = __rsub__ = _itself
    __setitem__ = __exit__ = __lt__ = __gt__ = __le__ = __ge__ = _nothing
    __int__ = __index__ = _one


anything = _Anything(MADE_UP)


def tried(evaluate: Callable[[], Any]) -> Any:
    try:
        return evaluate()
    except Exception:
        return anything


def turn(point: int, value: Any, wanted: bool, once: bool) -> Any:
    """A condition's forced outcome. It has been evaluated all the same, for its effects."""
    if once and point in _turned:
        return value
    _turned.add(point)
    return wanted


def some(items: Any) -> Iterator[Any]:
    """The items of a loop, or a made-up one, so that its body runs."""
    empty = True
    for item in items or ():
        empty = False
        yield item
    if empty:
        yield anything


class Raising:
    """Around the body of a `try`, to enter one of its handlers."""

    def __init__(self, handled: Callable[[], Any]) -> None:
        self._handled = handled

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        global _last_error
        kind = self._handled()
        if isinstance(kind, tuple):
            kind = kind[0]
        _last_error = kind.__new__(kind)
        raise _last_error


def later(function: Any) -> Any:
    """Calls a function that nothing else does, once the script has defined all that it may use."""
    atexit.register(tried, lambda: _call(function))
    return function


def _call(function: Any) -> None:
    import inspect

    arguments, options = _made_up(function)
    owner = function.__globals__.get(function.__qualname__.partition(".")[0])
    if inspect.isclass(owner) and function.__code__.co_varnames[:1] == ("self",):
        given, named = _made_up(owner)
        arguments[0] = tried(lambda: owner(*given, **named))
    result = function(*arguments, **options)
    if inspect.isgenerator(result):
        next(result)
    elif inspect.iscoroutine(result):
        import asyncio

        asyncio.run(result)


def _made_up(function: Any) -> tuple[list[Any], dict[str, Any]]:
    """A made-up value for each parameter that has no default."""
    import inspect

    arguments, options = [], {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.default is not parameter.empty:
            continue
        if parameter.kind == parameter.KEYWORD_ONLY:
            options[name] = anything
        elif parameter.kind != parameter.VAR_KEYWORD:
            arguments.append(anything)
    return arguments, options


def shorten_waits(modules: str) -> None:
    """`modules` names those that the script uses, since the others take time to import."""
    vars(time)["sleep"] = lambda seconds: _sleep(min(seconds, _LONGEST_WAIT))
    if "threading" in modules:
        threading = __import__("threading")
        wait = threading.Event.wait
        threading.Event.wait = lambda self, timeout=None: wait(self, timeout and min(timeout, 10 * _LONGEST_WAIT))
    if "asyncio" in modules:
        asyncio = __import__("asyncio")
        pause = asyncio.sleep
        vars(asyncio)["sleep"] = lambda delay, *result: pause(min(delay, _LONGEST_WAIT), *result)
