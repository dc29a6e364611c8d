from datetime import timedelta
from html.parser import HTMLParser

import pandas as pd
import pytest

import evsim
from evsim import limits

HOSTILE = "<script>x()</script> $x$ **bold**"


class Page(HTMLParser):
    """The tags in some HTML, its text, and the part of that which MathJax would look at."""

    def __init__(self, shown):
        super().__init__()
        self.tags, self.text, self.typeset, self._open = set(), "", "", []
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self._open.append("mathjax_ignore" in dict(attrs).get("class", ""))

    def handle_endtag(self, tag):
        self._open.pop()

    def handle_data(self, data):
        self.text += data
        self.typeset += "" if any(self._open) else data.strip()


def test_a_collections_frame_has_its_readable_documents(sim, source):
    source.upsert("gone", {"old": True}, expiry=1)
    source.upsert("a", {"n": 1, "key": "mine", "geo": {"lat": 2}}, expiry=60)
    source.upsert("b", {"big": 2**60 + 1})
    source.upsert("c", b"\xff")
    sim.advance(5)
    frame = source.to_frame(meta=True)
    assert frame.index.tolist() == ["a", "b", "c"]
    assert list(frame) == ["n", "key", "geo", "big", "value", "meta.expiration", "meta.cas"]
    assert (frame.n.dtype, frame.big["b"], frame.value["c"]) == ("Int64", 2**60 + 1, b"\xff")
    assert frame["meta.expiration"]["a"] == sim.start + timedelta(seconds=60)
    assert len(source.to_frame(limit=2)) == 2


def test_empty_documents_and_collections_make_frames(source):
    assert source.to_frame(meta=True).shape == (0, 2)
    source.upsert("a", {})
    assert source.to_frame().index.tolist() == ["a"]
    with pytest.raises(evsim.InvalidArgumentException, match="limit"):
        source.to_frame(limit=-1)


def test_timers_say_when_they_will_fire(sim, source, archive):
    source.upsert("a:late", 1)
    source.upsert("soon", 1, expiry="5m")
    sim.settle()
    timers = archive.timers()
    assert timers.reference.tolist() == ["soon", "a:late"]
    assert timers.context.tolist() == [{"key": "soon"}, {"key": "a:late"}]
    assert timers.due[0] == sim.start + timedelta(minutes=3)

    sim.advance_to(timers.fires[0] - timedelta(milliseconds=1))
    assert len(archive.timers()) == 2
    sim.advance("1ms")
    assert len(archive.timers()) == 1
    archive.pause()
    assert archive.timers().fires.isna().all()
    archive.undeploy()
    assert archive.timers().shape == (0, 6)


def test_users_text_stays_text(sim, source):
    code = """function OnUpdate(doc, meta) {
        log(meta.id); createTimer(Later, new Date(), meta.id, doc);
        curl("POST", api, {body: meta.id});
        throw new Error(meta.id);
    }
    function Later(context) {}"""
    sim.endpoint("https://api.example", evsim.responders.fixed())
    function = sim.create_function(
        "f", code, source, bindings={"api": evsim.Url("https://api.example")}
    )
    function.deploy()
    source.upsert(HOSTILE, {HOSTILE: HOSTILE})
    sim.settle()
    frames = [function.logs(), function.errors(), function.timers(), source.to_frame()]
    for shown in (source, function, sim.http_calls(), *frames, *(f.head() for f in frames)):
        page = Page(shown)
        assert HOSTILE in page.text
        assert "script" not in page.tags
        assert page.typeset == ""


def test_a_table_that_dropped_rows_says_so(monkeypatch, sim, source):
    monkeypatch.setattr(limits, "TABLE_ROWS", 3)
    function = sim.create_function("f", "function OnUpdate(doc) { log(doc); throw 1; }", source)
    function.deploy()
    source.upsert_multi({str(n): n for n in range(10)})
    sim.settle()
    assert isinstance(function.errors(), pd.DataFrame)
    assert "7 older rows were dropped" in Page(function.errors()).text
    assert "older rows were dropped" in repr(function.logs())


def test_cards_show_the_present_counts(sim, source, archive):
    source.upsert_multi({f"k{n}": n for n in range(1200)})
    source.upsert("short", 1, expiry=1)
    sim.advance(2)
    assert "1,200 documents, 1 expired but still stored, max TTL 10m" in Page(source).text
    assert "Showing 5 of 1,200" in Page(source).text
    assert "1,201success" in Page(archive).text
    assert "bulk.data.source1,2011,20010m" in Page(sim).text


def test_cards_hide_secrets(sim, source):
    url = evsim.Url("https://me:hunter22@api.example", bearer_key="hunter22")
    bindings = {"api": url, "token": evsim.Constant("hunter22")}
    function = sim.create_function("f", "function OnUpdate() {}", source, bindings=bindings)
    drawn = " ".join(text.get_text() for text in sim.diagram().texts)
    for text in (Page(function).text, drawn):
        assert "api.example" in text
        assert "hunter22" not in text


def test_a_dropped_collection_falls_back_to_its_plain_repr(sim, source):
    sim.drop_collection(source)
    assert source._repr_html_() is None
