// Completion for what a handler can see beyond plain JavaScript.
import { snippetCompletion } from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";

const calls = (signatures) =>
  signatures.map((signature) => {
    const [, label, detail] = signature.match(/^([\w$]+)(.*)$/);
    const boost = /^(base64|crc)/.test(label) ? 0 : 1;
    return { label, detail, type: detail ? "function" : "namespace", boost };
  });
const fields = (details) =>
  Object.entries(details).map(([label, detail]) => ({ label, detail, type: "property" }));
const entryPoint = (label, parameters) =>
  snippetCompletion(`function ${label}(${parameters}) {\n\t\${}\n}`, {
    label,
    detail: `(${parameters})`,
    type: "class",
  });

const BUILT_INS = [
  "log(...values)",
  "createTimer(callback, date, reference, context)",
  "cancelTimer(callback, reference)",
  "curl(method, binding, request)",
  "crc64(value)",
];
const GLOBALS = [
  ...calls([...BUILT_INS, "N1QL(statement, parameters, options)", "couchbase"]),
  ...calls(["Date", "JSON", "Math", "Object", "Array"]),
];
const ENTRY_POINTS = [
  entryPoint("OnUpdate", "doc, meta"),
  entryPoint("OnDelete", "meta, options"),
  entryPoint("OnDeploy", "action"),
];
const MEMBERS = {
  meta: fields({
    id: "the document's key",
    cas: "as text",
    expiration: "Unix seconds, or 0",
    expiry_date: "a Date, if the document expires",
    keyspace: "where the document is",
    datatype: '"json" or "binary"',
    vb: "the vBucket",
    seq: "the sequence number",
    flags: "always 0",
  }),
  "meta.keyspace": fields({ bucket_name: "", scope_name: "", collection_name: "" }),
  options: fields({ expired: "in OnDelete: true if the TTL removed it" }),
  action: fields({ reason: '"Deploy" or "Resume"', delay: "milliseconds spent paused" }),
  couchbase: calls([
    ...BUILT_INS,
    "get(binding, meta, options)",
    ...["insert", "upsert", "replace"].map((name) => `${name}(binding, meta, doc, options)`),
    ...["delete", "touch", "increment", "decrement"].map((name) => `${name}(binding, meta)`),
    "lookupIn(binding, meta, specs)",
    "mutateIn(binding, meta, specs, options)",
    "bindingDetails(binding, meta)",
    "n1qlQuery(statement, parameters, options)",
    "crc_64_go_iso(value)",
    ...["", "Float32Array", "Float64Array"].flatMap((kind) => [
      `base64${kind}Encode(value)`,
      `base64${kind}Decode(text)`,
    ]),
    "LookupInSpec",
    "MutateInSpec",
  ]),
  "couchbase.LookupInSpec": calls(["get(path, options)"]),
  "couchbase.MutateInSpec": calls([
    "remove(path, options)",
    ..."insert upsert replace arrayAppend arrayPrepend arrayInsert arrayAddUnique"
      .split(" ")
      .map((name) => `${name}(path, value, options)`),
  ]),
};

function membersOf(owner) {
  if (Object.hasOwn(MEMBERS, owner)) return MEMBERS[owner];
  if (!["JSON", "Math", "Date", "Object", "Array"].includes(owner)) return [];
  return Object.getOwnPropertyNames(globalThis[owner])
    .filter((label) => !["length", "name", "prototype"].includes(label))
    .map((label) => ({ label, type: "property" }));
}

// `bindings` and `documentFields` are asked each time, since the forms change them.
export function handlerCompletion(bindings, documentFields) {
  return (context) => {
    const node = syntaxTree(context.state).resolveInner(context.pos, -1);
    if (/String|Comment|RegExp|VariableDefinition/.test(node.name)) return null;
    const typed = context.matchBefore(/[\w$.]*/);
    if (!typed.text && !context.explicit) return null;
    const dot = typed.text.lastIndexOf(".");
    const owner = typed.text.slice(0, dot);
    let options;
    if (dot >= 0) {
      options =
        owner === "doc"
          ? documentFields().map((label) => ({ label, type: "property" }))
          : membersOf(owner);
    } else if (context.state.doc.lineAt(typed.from).from === typed.from && /^On/.test(typed.text)) {
      options = ENTRY_POINTS;
    } else {
      const aliases = bindings().map(({ alias, kind, value }) => ({
        label: alias,
        detail: kind === "Constant" ? kind : `${kind} ${value}`,
        type: "variable",
        boost: 2,
      }));
      options = [...aliases, ...GLOBALS];
    }
    return { from: typed.from + dot + 1, options };
  };
}
