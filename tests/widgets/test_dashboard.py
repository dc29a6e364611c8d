"""The dashboard's widgets, pressed from Python. test_browser.py presses them in a browser."""

import re
import time
from datetime import timedelta
from html import unescape
from itertools import count

import ipywidgets
import pytest

import evsim
from evsim.widgets.parts import Markup

HOSTILE = "<script>alert(1)</script> $x$ **bold**"


class User:
    def __init__(self, dashboard):
        self.dashboard = dashboard

    def all(self, kind, widget=None):
        widget = widget or self.dashboard
        if widget.layout.display != "none":
            yield from [widget] * isinstance(widget, kind)
            children = getattr(widget, "children", ())
            if isinstance(widget, ipywidgets.Tab):
                children = [children[widget.selected_index]]
            for child in children:
                yield from self.all(kind, child)

    def press(self, words, wait=True):
        next(b for b in self.all(ipywidgets.Button) if b.description == words).click()
        if wait:
            self.dashboard.wait()

    def type(self, placeholder, text):
        boxes = self.all((ipywidgets.Text, ipywidgets.Textarea))
        next(box for box in boxes if box.placeholder.startswith(placeholder)).value = text

    def choose_row(self, index):
        table = next(markup for markup in self.all(Markup) if markup.choosable)
        table._handle_custom_msg({"row": index}, [])

    def markup(self):
        return " ".join(markup.value for markup in self.all(Markup))

    def reads(self):
        return " ".join(unescape(re.sub("<[^>]*>", " ", self.markup())).split())

    def waits_for(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.fixture
def user(sim, job):
    return User(sim.dashboard())


def test_the_buttons_move_time_and_the_counts_and_plot_follow(sim, user):
    [plot] = user.all(ipywidgets.Image)
    before = bytes(plot.value)
    user.press("+1 min")
    assert "00:01:00" in user.reads()
    user.press("Step")
    assert "bulk.data.target 3 0" in user.reads()
    assert "deployed 6 0 0 0" in user.reads()
    assert bytes(plot.value) != before
    user.type("8m10s", "3m")
    user.press("Advance")
    assert "bulk.data.source 3 3" in user.reads()
    user.press("Run pager")
    assert "removed 3 expired documents" in user.reads()
    assert "bulk.data.source 0 0" in user.reads()


def test_a_sliced_advance_gives_the_history_of_a_single_one():
    def history(advance):
        sim = evsim.Simulation()
        source = evsim.samples.archival.deploy(sim).source
        sim.workload(source, ((f"k{n % 400}", {}) for n in count()), every="3s")
        advance(sim)
        return sim.history().to_csv()

    pressed = history(lambda sim: User(sim.dashboard()).press("+1 h"))
    assert pressed == history(lambda sim: sim.advance("1h"))


def test_a_bad_duration_and_an_error_in_an_action_are_shown(sim, user):
    user.type("8m10s", "soon")
    user.press("Advance")
    assert "'soon' is not a duration" in user.reads()
    sim.at("30s", lambda: 1 / 0)
    user.press("+1 min")
    assert "ZeroDivisionError" in user.reads()
    assert sim.elapsed == timedelta(seconds=30)


def test_a_long_advance_shows_progress_and_can_be_stopped(sim, job, user):
    sim.workload(job.source, ((f"k{n % 50}", {}) for n in count()), every="10ms")
    user.type("8m10s", "10 years")
    user.press("Advance", wait=False)
    user.waits_for(lambda: "calls so far" in user.reads())
    user.press("Stop")
    assert "Stopped." in user.reads()
    assert timedelta(0) < sim.elapsed < timedelta(days=30)
    sim.advance(1)
    assert job.function.stats.failure == job.function.stats.backlog == 0


def test_play_runs_until_it_is_stopped_or_its_output_is_gone(sim, user):
    user.press("Play", wait=False)
    user.waits_for(lambda: sim.elapsed > timedelta(seconds=10))
    user.press("Stop")
    user.dashboard._view_count = 1
    user.press("Play", wait=False)
    user.dashboard._view_count = 0
    user.dashboard.wait()
    assert "Play" in [button.description for button in user.all(ipywidgets.Button)]


def test_play_ends_when_no_page_answers(sim, user, monkeypatch):
    monkeypatch.setattr("evsim.widgets.parts._GIVE_UP_AFTER", 3)
    user.press("Play")
    assert timedelta(0) < sim.elapsed < timedelta(minutes=1)


def test_documents_are_paged_and_searched_and_looking_expires_none(sim, job, user):
    job.source.upsert_multi({f"k{n:02}": {} for n in range(20)}, expiry=60)
    sim.advance(61)
    user.dashboard.open_tab("Documents")
    assert "1 to 10 of 23" in user.reads()
    assert 'a 8m59s {"name":"a"}' in user.reads()
    user.press("Next")
    user.press("Next")
    assert "21 to 23 of 23" in user.reads()
    user.type("Find", "k05")
    assert "1 to 1 Key TTL left Document k05 expired {}" in user.reads()
    user.choose_row(0)
    assert job.source.item_count == 23


def test_documents_are_added_edited_and_deleted(sim, job, user):
    user.dashboard.open_tab("Documents")
    user.press("Add")
    user.type("Key", "new")
    user.type("JSON", '{"n": }')
    user.press("Save")
    assert "not JSON: Expecting value at line 1, column 7" in user.reads()
    user.type("JSON", '{"n": 123456789012345678901234567890}')
    user.type("TTL", "90s")
    user.press("Save")
    assert job.source.peek("new") == {"n": 123456789012345678901234567890}

    sim.advance(30)
    user.type("JSON", "[1]")
    user.press("Save")
    assert "new 1m [1]" in user.reads()

    job.source.upsert("new", "from a cell")
    user.press("Delete")
    assert "has changed since you opened it" in user.reads()
    user.choose_row(3)
    user.press("Delete")
    assert job.source.keys() == ["a", "b", "c"]


@pytest.mark.parametrize("tab", ["Logs", "Errors", "Timers", "Documents", "Query", "Diagnose"])
def test_users_text_stays_text_in_every_tab(sim, job, user, tab):
    job.function.apply("""
        function OnUpdate(doc, meta) {
            log(meta.id);
            createTimer(DocTimerCallback, new Date(Date.now() + 60000), meta.id, doc);
            throw new Error(meta.id);
        }
        function DocTimerCallback() {}""")
    job.source.upsert(HOSTILE, {HOSTILE: HOSTILE})
    sim.settle()
    user.dashboard.open_tab(tab)
    if tab == "Query":
        user.press("Run query")
    assert HOSTILE in user.reads()
    assert "<script" not in user.markup()


def test_it_follows_functions_and_collections_as_they_come_and_go(sim):
    user = User(sim.dashboard())
    for tab in ("Documents", "Timers", "Editor"):
        user.dashboard.open_tab(tab)
    assert "No Functions yet" in user.reads()
    job = evsim.samples.archival.deploy(sim)
    user.dashboard.refresh()
    assert "archive_before_expiry deployed" in user.reads()
    user.dashboard.open_tab("Documents")
    sim.drop_bucket("bulk")
    job.function.delete()
    user.dashboard.refresh()
    assert "No Functions yet" in user.reads()
    assert "bulk.data.source" not in user.reads()
