// The Try pane: one event for the edited code, and what it would do.
import { button, element, fill, input, select } from "./dom.js";

const EVENTS = { update: "is written", delete: "is deleted", expire: "expires" };

export function trialPane({ ask, draft, onProblems }) {
  const form = { key: "", event: "update", fire_timers: true, status: 200, reply: "{}" };
  let edited = false;
  const set = (name) => (value) => (form[name] = value);

  const key = input("Key to try", "", set("key"), { placeholder: "key", onchange: load });
  const body = element("textarea", {
    label: "Document to try",
    rows: 7,
    spellcheck: false,
    oninput: () => (edited = true),
  });
  const reply = element(
    "div.evsim-row",
    { title: "Your own responders and pass-through endpoints are never called here." },
    element("span.evsim-quiet", {}, "curl() gets"),
    input("Stand-in status", form.status, (text) => (form.status = Number(text)), {
      type: "number",
    }),
    element("span.evsim-grow", {}, input("Stand-in body", form.reply, set("reply"))),
  );
  const hint = "Runs the code above on one document, and leaves the simulation as it is.";
  const outcome = element("div.evsim-outcome", {}, element("p.evsim-quiet", {}, hint));

  async function load() {
    const found = await ask("sample", { key: form.key });
    if (edited || found.key === undefined) return;
    key.value = form.key = found.key;
    body.value = found.body;
  }

  async function run() {
    if (!form.key) await load();
    const result = await ask("trial", {
      ...form,
      draft: draft(),
      body: edited ? body.value : null,
    });
    onProblems(result.problems ?? []);
    if (!result.ok) return fill(outcome, element("p.evsim-bad", {}, result.message));
    const effect = ({ after, kind, text }) =>
      element(
        `div.evsim-effect.evsim-${kind}`,
        {},
        element("span.evsim-quiet", {}, after),
        element("b", {}, kind),
        element("code", {}, text),
      );
    fill(outcome, element("p", {}, result.message), result.effects.map(effect));
  }

  const node = element(
    "div.evsim-trial",
    {},
    element(
      "div.evsim-column",
      {},
      element(
        "div.evsim-row",
        {},
        element("span.evsim-grow", {}, key),
        select("Event to try", EVENTS, form.event, set("event")),
      ),
      body,
      reply,
      element(
        "div.evsim-row",
        {},
        button("Try it", "Shift-Enter. In Python: fn.trial(key, document)", run, "primary"),
        button("Reload", "Show the stored document again", () => ((edited = false), load())),
        element(
          "label.evsim-row",
          {},
          input("Fire timers", true, set("fire_timers")),
          "Fire its timers",
        ),
      ),
    ),
    outcome,
  );

  return {
    run,
    open() {
      reply.hidden = !draft().bindings.some(({ kind }) => kind === "Url");
      if (!form.key) load();
      return node;
    },
  };
}
