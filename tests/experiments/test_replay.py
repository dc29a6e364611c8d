import pandas as pd
import pytest

import evsim
from evsim.workloads import replay


def played(data, start="2026-01-13T00:00:00Z", **options):
    """Each key, with the seconds from the start at which it was written."""
    sim = evsim.Simulation(start)
    source = sim.create_collection("b")
    sim.workload(source, replay(data, **{"key": "id", **options}))
    sim.settle()
    seen = dict.fromkeys(source.keys(), 0)
    while sim.step():
        for key in set(source.keys()) - seen.keys():
            seen[key] = sim.elapsed.total_seconds()
    return seen


@pytest.fixture
def table(tmp_path):
    def write(*times):
        rows = "".join(f'{key},"{time}"\n' for key, time in zip("abc", times, strict=False))
        (tmp_path / "log.csv").write_text(f"id,Time\n{rows}")
        return tmp_path / "log.csv"

    return write


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-01-13T14:00:00Z",
        "2026-01-13 14:00",
        "2026-01-13T16:00:00+02:00",
        "2026/01/13 14:00:00",
        "13/01/2026 14:00",
        "13.01.2026 14:00:00",
        "1/13/2026 2:00:00 PM",
        "1/13/26 14:00",
        "13-Jan-2026 14:00",
        "Tue, 13 Jan 2026 14:00:00 GMT",
        "Tue Jan 13 2026 16:00:00 GMT+0200",
        "1768312800",
        "1768312800000",
        "1768312800000000000",
        "14h",
    ],
)
def test_every_spelling_of_a_time_means_the_same(table, spelling):
    assert played(table(spelling)) == {"a": 50_400}


def test_rows_are_written_in_order_of_time(table):
    assert played(table("2026-01-13T00:02", "2026-01-13T00:01")) == {"b": 60, "a": 120}


def test_frames_may_hold_timestamps_or_timedeltas_even_as_the_index():
    waits = pd.to_timedelta(["1.5s", "2 days"])
    expected = {"a": 1.5, "b": 172_800}
    assert played(pd.DataFrame({"id": ["a", "b"], "time": waits})) == expected
    frame = pd.DataFrame({"id": ["a", "b"], "at": pd.Timestamp("2026-01-13") + waits})
    assert played(frame, time="at") == played(frame.set_index("at"), time="at") == expected


def test_an_old_log_can_be_moved_to_now_and_sped_up(table):
    log = table("2020-05-05T10:00", "2020-05-05T10:10", "2020-05-05T11:00")
    with pytest.raises(evsim.InvalidArgumentException, match="from_now=True"):
        played(log)
    assert played(log, from_now=True, speed=10) == {"a": 0, "b": 60, "c": 360}


def test_small_numbers_need_a_unit(table):
    with pytest.raises(evsim.FileError, match=r"line 2: the time 500 .* unit="):
        played(table(500, 1500))
    assert played(table(500, 1500), unit="ms") == {"a": 0.5, "b": 1.5}


def test_day_and_month_are_never_guessed(table):
    with pytest.raises(evsim.FileError, match=r"line 2: .* day_first=True or False"):
        played(table("02/03/2026"))
    assert played(table("02/03/2026"), day_first=True) == {"a": 48 * 86_400}
    assert played(table("02/03/2026"), day_first=False) == {"a": 21 * 86_400}
    assert played(table("02/03/2026", "14/01/2026")) == {"a": 48 * 86_400, "b": 86_400}
    assert played(table("2026/02/03"), day_first=True) == {"a": 21 * 86_400}


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("", "is empty"),
        ("soon", "cannot be read"),
        ("14:00", "lacks a date"),
        ("01/14/2026", "other way round"),
        ("2026-01-14 10:00 IST", "several zones"),
        ("5m", "not like those above"),
    ],
)
def test_a_bad_time_names_its_line_and_nothing_is_scheduled(sim, table, second, cause):
    source = sim.create_collection("b")
    with pytest.raises(evsim.FileError, match=f"log.csv, line 3: .*{cause}"):
        sim.workload(source, replay(table("13/01/2026", second), key="id"))
    assert sim.step() is None


def test_a_missing_time_field_lists_the_fields(table):
    with pytest.raises(evsim.FileError, match=r"no field 'when'.*'id', 'Time'"):
        played(table("1s"), time="when")


def test_rows_can_delete_and_json_keeps_its_numbers(sim, tmp_path):
    (tmp_path / "log.jsonl").write_text(
        '{"id": "a", "time": "1s", "big": 123456789012345678901234567890}\n'
        '{"id": "a", "time": "5s", "op": "delete"}\n'
    )
    source = sim.create_collection("b")
    changes = replay(tmp_path / "log.jsonl", key="id", removes=lambda row: "op" in row)
    workload = sim.workload(source, changes)
    sim.advance("1s")
    assert source.peek("a")["big"] == 123456789012345678901234567890
    sim.advance("4s")
    assert (source.count(), workload.removed, workload.finished) == (0, 1, True)
