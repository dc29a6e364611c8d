"""The capacity model, against queueing theory and against the rules that it states."""

import numpy as np
import pytest

import evsim
from evsim import workloads

NOTHING = "function OnUpdate(doc, meta) {}"
CALL = "function OnUpdate(doc, meta) { curl('GET', api, {}); }"
API = "https://api.example.com"
ONE_THREAD = {"cpp_worker_thread_count": 1}


@pytest.fixture
def source(sim):
    return sim.create_collection("bulk.data.source")


def deployed(source, code=NOTHING, **options):
    bindings = {"api": evsim.Url(API)}
    function = source.simulation.create_function("f", code, source, bindings=bindings, **options)
    function.deploy()
    return function


def fill(source, count):
    source.upsert_multi({f"k{n}": {} for n in range(count)})


def mean_backlog(function):
    backlog = function.history()["backlog"]
    held = np.diff(backlog.index.astype("int64"))
    return np.average(backlog.iloc[:-1], weights=held)


def test_the_model_is_off_by_default(sim, source):
    function = deployed(source)
    fill(source, 1000)
    sim.settle()
    assert (function.cost, function.stats.success, function.stats.backlog) == (None, 1000, 0)


def test_a_burst_drains_at_one_event_for_each_cost(sim, source):
    function = deployed(source, cost="100ms", **ONE_THREAD)
    fill(source, 100)
    sim.advance("2.05s")
    assert (function.stats.success, function.stats.backlog) == (21, 79)
    sim.advance("1m")
    history = function.history()
    assert (history.index[history["backlog"] > 0][-1] - sim.start).total_seconds() == 9.8
    assert history["lag_ms"].max() == pytest.approx(9900, abs=1)
    assert history["lag_ms"].iloc[-1] == 0


@pytest.mark.parametrize(("workers", "threads"), [(1, 2), (4, 2), (3, 1)])
def test_throughput_grows_with_workers_and_their_threads(sim, source, workers, threads):
    function = deployed(source, cost="1s", worker_count=workers, cpp_worker_thread_count=threads)
    fill(source, 1000)
    sim.advance("9.5s")
    assert function.stats.success == 10 * workers * threads


def test_more_workers_do_nothing_for_one_vbucket():
    sim = evsim.Simulation(vbuckets=1)
    source = sim.create_collection("b")
    function = deployed(source, cost="1s", worker_count=8)
    fill(source, 100)
    sim.advance("9.5s")
    assert function.stats.success == 10


@pytest.mark.parametrize(("load", "threads"), [(0.5, 1), (0.7, 1), (0.6, 4)])
def test_queues_are_as_long_as_pollaczek_and_khinchine_say(sim, source, load, threads):
    """Each thread is an M/D/1 queue, in which load² / 2(1 - load) events wait on average."""
    function = deployed(source, cost="1s", cpp_worker_thread_count=threads)
    gap_s = 1 / (load * threads)
    # Random keys: consecutive ones would be dealt to the threads more evenly than by chance.
    random = np.random.default_rng(0)
    documents = ((f"{key:x}", {}) for key in random.integers(2**62, size=20_000))
    sim.workload(source, documents, workloads.poisson(gap_s))
    sim.advance(20_000 * gap_s)
    assert mean_backlog(function) == pytest.approx(threads * load**2 / (2 * (1 - load)), rel=0.1)


def test_exponential_latency_makes_an_mm1_queue(sim, source):
    random = np.random.default_rng(0)
    sim.endpoint(API, evsim.responders.fixed(), latency=lambda _: random.exponential(0.5))
    function = deployed(source, CALL, **ONE_THREAD)
    sim.workload(source, workloads.mix(), workloads.poisson("1s"))
    sim.advance(5000)
    assert mean_backlog(function) == pytest.approx(0.5**2 / (1 - 0.5), rel=0.2)


def test_under_overload_the_backlog_grows_by_the_difference(sim, source):
    function = deployed(source, cost="250ms", **ONE_THREAD)
    sim.workload(source, workloads.mix(), "100ms")
    sim.advance("100s")
    assert function.stats.backlog == 1000 - 400


def test_under_lag_a_hot_key_is_seen_less_often_but_always_at_its_latest(sim, source):
    function = deployed(source, "function OnUpdate(doc, meta) { log(doc.version); }", cost="1s")
    sim.workload(source, workloads.mix(update=1, count=20), "250ms")
    sim.advance("1m")
    assert list(function.logs()["message"]) == ["1", "4", "8", "12", "16", "20"]
    assert function.stats.backlog == 0


def test_timers_that_fall_due_together_fire_late(sim, source):
    code = """
        function OnUpdate(doc, meta) { createTimer(Ring, new Date(doc.at), meta.id, {}); }
        function Ring(context) {}
    """
    function = deployed(source, code, cost="1s", **ONE_THREAD)
    source.upsert_multi({f"k{n}": {"at": "2026-01-01T00:10:00Z"} for n in range(100)})
    sim.advance("20m")
    assert function.stats.success == 200
    assert 99 <= function.history()["lateness_s"].max() <= 99 + 14


def test_latency_adds_to_the_cost_and_the_handler_sees_it_pass(sim, source):
    code = """function OnUpdate(doc, meta) {
        const before = Date.now();
        curl('GET', api, {});
        log(Date.now() - before);
    }"""
    sim.endpoint(API, evsim.responders.fixed(), latency="300ms")
    function = deployed(source, code, cost="200ms", **ONE_THREAD)
    fill(source, 3)
    sim.advance("1m")
    logs = function.logs()
    assert list(logs["message"]) == ["300"] * 3
    assert list((logs["time"] - sim.start).dt.total_seconds()) == [0, 0.5, 1]


@pytest.mark.handler_errors("timed out")
def test_slow_calls_add_up_to_a_script_timeout_which_frees_the_thread(sim, source):
    code = "function OnUpdate(doc, meta) { for (let n = 0; n < 5; n++) curl('GET', api, {}); }"
    sim.endpoint(API, evsim.responders.fixed(), latency="4s")
    function = deployed(source, code, execution_timeout=10, **ONE_THREAD)
    fill(source, 3)
    sim.advance("1m")
    assert (function.stats.timeout, function.stats.success) == (3, 0)
    assert list((function.errors()["time"] - sim.start).dt.total_seconds()) == [0, 10, 20]


def test_a_pause_or_a_new_cost_loses_and_repeats_nothing(sim, source):
    function = deployed(source, "function OnUpdate(doc, meta) { log(meta.id); }", cost="1s")
    fill(source, 50)
    sim.advance("5s")
    function.pause()
    sim.advance("5s")
    function.resume()
    sim.advance("5s")
    assert 0 < function.stats.backlog < 50
    function.cost = None
    sim.settle()
    assert sorted(function.logs()["message"]) == sorted(f'"k{n}"' for n in range(50))


def test_a_cost_that_would_always_time_out_is_refused(source):
    with pytest.raises(evsim.FunctionError, match="Lower the cost"):
        deployed(source, cost="2m")
