"""What evsim/v8/isolate.py assumes of mini-racer's C interface."""

import threading

import pytest

from evsim.v8.isolate import Isolate, Kind


@pytest.fixture
def isolate():
    isolate = Isolate()
    isolate.push_doorbell(isolate.evaluate("globalThis.given = []").handle)
    yield isolate
    isolate.close()


def test_the_doorbell_is_synchronous_and_shares_memory(isolate):
    shared = isolate.view(isolate.evaluate("globalThis.shared = new SharedArrayBuffer(2)").handle)
    local, threads = threading.local(), []

    def ring():
        local.rings = getattr(local, "rings", 0) + 1
        shared[1] = shared[0] + local.rings
        threads.append(threading.get_ident())

    isolate.on_ring = ring
    script = "const b = new Uint8Array(shared); b[0] = 40; given[0](); `${given[0]()} ${b[1]}`"
    assert isolate.evaluate(script).text == "undefined 42"
    assert threads == [isolate.thread] * 2 != [threading.get_ident()] * 2


def test_failures_are_told_apart_and_say_where(isolate):
    syntax, thrown = isolate.evaluate("\n var = 1"), isolate.evaluate("\n\nnull.x")
    assert (syntax.kind, thrown.kind) == (Kind.SYNTAX_ERROR, Kind.THROWN)
    assert syntax.text.startswith(
        "<anonymous>:2: SyntaxError: Unexpected token '='\n var = 1\n     ^"
    )
    assert thrown.text.startswith("<anonymous>:3: TypeError")


def test_promise_jobs_have_run_before_the_next_task(isolate):
    isolate.evaluate("var state = 'waiting'; Promise.resolve().then(() => state = 'done'); ''")
    assert isolate.evaluate("state").text == "done"


def test_a_cancelled_task_ends_uncaught_and_leaves_the_isolate_usable(isolate):
    started = threading.Event()
    isolate.on_ring = started.set
    task = isolate.start_script(
        "var x = 'kept'; try { given[0](); for (;;); } finally { x = 'no'; }"
    )
    started.wait()
    isolate.cancel(task)
    assert isolate.messages.get().kind == Kind.TERMINATED
    isolate.cancel(task)
    assert isolate.evaluate("x").text == "kept"


def test_the_heap_limit_stops_a_task(isolate):
    growth = "for (const all = []; ; ) all.push(new Array(1e6).fill(1.5))"
    assert isolate.evaluate(growth).kind == Kind.OUT_OF_MEMORY
    assert isolate.is_out_of_memory()
