import json

import pytest

import evsim


class World:
    """A source, a target and metadata, and short ways to put a handler on them."""

    def __init__(self, **options):
        self.sim = evsim.Simulation(**options)
        self.source = self.sim.create_collection("bulk.data.source")
        self.target = self.sim.create_collection("bulk.data.target")
        self.metadata = self.sim.create_collection("rr100.eventing.metadata")

    def create(self, code, *, name=None, writes_source=False, bindings=(), **settings):
        bound = {
            "src": (evsim.ReadWrite if writes_source else evsim.Read)(self.source),
            "tgt": evsim.ReadWrite(self.target),
            **dict(bindings),
        }
        settings.setdefault("source", self.source)
        name = name or f"f{len(self.sim.functions)}"
        self.fn = self.sim.create_function(
            name, code, metadata=self.metadata, bindings=bound, **settings
        )
        return self.fn

    def deploy(self, code, **options):
        self.create(code, **options).deploy()
        return self.fn

    def logged(self, fn=None):
        return list((fn or self.fn).logs().message)

    def values(self, fn=None):
        """The log, where each line is one JSON value."""
        return [json.loads(line) for line in self.logged(fn)]

    def js(self, body, **options):
        """Run a function body in one OnUpdate, and give what it returns, or what it throws."""
        fn = self.deploy(
            """function OnUpdate(doc, meta) {
                if (meta.id !== "trigger") return;
                try { log({value: body(doc, meta)}); }
                catch (e) {
                    const classes = {KVError, N1QLError, EventingError, CurlError};
                    const host = Object.keys(classes).find(name => e instanceof classes[name]);
                    log({thrown: [host ?? e.name, e.message]});
                }
            }
            function Callback(context) {}
            function body(doc, meta) {"""
            + body
            + "\n}",
            dcp_stream_boundary="from_now",
            **options,
        )
        self.source.upsert("trigger", {})
        self.sim.settle()
        fn.undeploy()
        assert fn.errors().empty, list(fn.errors().message)
        outcome = json.loads(self.logged()[-1])
        return tuple(outcome["thrown"]) if "thrown" in outcome else outcome.get("value")


@pytest.fixture
def make_world():
    return World


@pytest.fixture
def world():
    return World()
