// The CodeMirror view, and the marks on its lines.
import { acceptCompletion, autocompletion, closeBrackets } from "@codemirror/autocomplete";
import { closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { javascript, javascriptLanguage } from "@codemirror/lang-javascript";
import { bracketMatching, HighlightStyle, indentOnInput } from "@codemirror/language";
import { indentUnit, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { inlineSqlpp } from "./sqlpp.js";

const highlighting = HighlightStyle.define([
  { tag: tags.keyword, class: "evsim-keyword" },
  { tag: [tags.string, tags.regexp], class: "evsim-string" },
  { tag: [tags.number, tags.bool, tags.null], class: "evsim-number" },
  { tag: tags.comment, class: "evsim-comment" },
  {
    tag: [tags.function(tags.variableName), tags.function(tags.propertyName)],
    class: "evsim-call",
  },
]);

export function codeView({ text, complete, onChange }) {
  const indent = text.match(/^( {2,4}|\t)\S/m)?.[1] ?? "  ";
  return new EditorView({
    doc: text,
    extensions: [
      lintGutter(),
      lineNumbers(),
      history(),
      indentUnit.of(indent),
      indentOnInput(),
      bracketMatching(),
      closeBrackets(),
      autocompletion({ icons: false }),
      highlightActiveLine(),
      highlightSelectionMatches(),
      javascript(),
      javascriptLanguage.data.of({ autocomplete: complete }),
      syntaxHighlighting(highlighting),
      inlineSqlpp,
      keymap.of([
        { key: "Tab", run: acceptCompletion },
        indentWithTab,
        ...closeBracketsKeymap,
        ...defaultKeymap,
        ...searchKeymap,
        ...historyKeymap,
      ]),
      EditorView.contentAttributes.of({ "aria-label": "Handler code" }),
      EditorView.updateListener.of((update) => update.docChanged && onChange()),
    ],
  });
}

export function setText(view, text) {
  if (text === view.state.doc.toString()) return;
  view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text } });
}

// A problem that quotes its line follows that line as others are added, and goes when it is edited.
export function locate(view, { line, quoted }) {
  const lines = view.state.doc.toJSON();
  if (!line) return null;
  if (quoted === undefined) return Math.min(line, lines.length);
  const matches = lines.flatMap((text, index) => (text.trim() === quoted ? [index + 1] : []));
  return matches.sort((a, b) => Math.abs(a - line) - Math.abs(b - line))[0] ?? null;
}

export function mark(view, problems) {
  const diagnostics = problems.flatMap((problem) => {
    const number = locate(view, problem);
    if (!number) return [];
    const { from, to, text } = view.state.doc.line(number);
    const start = problem.column ? problem.column - 1 : Math.max(text.search(/\S/), 0);
    const at = Math.max(from, Math.min(from + start, to - 1));
    return [{ from: at, to, severity: problem.severity, message: problem.message }];
  });
  view.dispatch(setDiagnostics(view.state, diagnostics));
}

export function goTo(view, line) {
  view.dispatch({ selection: { anchor: view.state.doc.line(line).to }, scrollIntoView: true });
  view.focus();
}
