"""Python's own clock, made to follow the simulated one."""

from collections.abc import Iterator
from contextlib import contextmanager

from evsim.clock.scheduler import Clock
from evsim.clock.units import to_datetime

# Progress bars, the kernel's messages and network timeouts must keep real time.
# freezegun also gives real time to whatever these call, so none may be a caller of users' code.
_REAL_TIME_MODULES = ("tqdm", "jupyter_client", "zmq", "httpcore")


@contextmanager
def frozen(clock: Clock) -> Iterator[None]:
    from freezegun import freeze_time

    ignore = list(_REAL_TIME_MODULES)
    with freeze_time(to_datetime(clock.now_ns), ignore=ignore, real_asyncio=True) as python_clock:

        def follow(time_ns: int) -> None:
            python_clock.move_to(to_datetime(time_ns))

        clock.before_move.append(follow)
        try:
            yield
        finally:
            clock.before_move.remove(follow)
