import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
  type CompletionSource,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { Prec, StateEffect, StateField, type Extension } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { complete, dialect } from "./completion";
import { editorTheme } from "./editor-theme";
import type { Table, Vocabulary } from "./schema";
import { draft, execute, run } from "./workspace";

const markFault = StateEffect.define<number | null>();

/** Underlines the word that the server complained of, until the text changes. */
const fault = StateField.define({
  create: () => Decoration.none,
  update(marks, { effects, docChanged, state }) {
    const at = effects.find((effect) => effect.is(markFault))?.value;
    if (at === undefined) return docChanged ? Decoration.none : marks;
    if (at === null || state.doc.length === 0) return Decoration.none;
    const from = Math.min(at, state.doc.toString().trimEnd().length - 1);
    const to = Math.max(state.wordAt(from + 1)?.to ?? 0, from + 1);
    return Decoration.set(Decoration.mark({ class: "cm-fault" }).range(from, to));
  },
  provide: (field) => EditorView.decorations.from(field),
});

/** Runs what is selected, or else everything. */
export function runEditor(view: EditorView | null): boolean {
  if (view) closeCompletion(view);
  const selected = view?.state.selection.main;
  void (selected && !selected.empty ? execute(selected.from, selected.to) : execute());
  return true;
}

/**
 * For text that replaces a selection or has several lines, Chromium's own editing writes style
 * attributes, which the Content-Security-Policy refuses with an error.
 */
function insertPlainly({ inputType, isComposing, data }: InputEvent, view: EditorView): boolean {
  if (inputType !== "insertText" || isComposing || !data) return false;
  if (view.state.selection.main.empty && !data.includes("\n")) return false;
  view.dispatch(view.state.replaceSelection(data), {
    userEvent: "input.type",
    scrollIntoView: true,
  });
  return true;
}

function extensions(completions: CompletionSource): Extension[] {
  return [
    Prec.highest(
      keymap.of([
        { key: "Mod-Enter", run: runEditor },
        { key: "Tab", run: acceptCompletion },
      ]),
    ),
    keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
    dialect.language,
    autocompletion({ override: [completions], icons: false }),
    history(),
    lineNumbers(),
    closeBrackets(),
    bracketMatching(),
    placeholder("Write a query, or pick an example"),
    fault,
    editorTheme,
    EditorView.lineWrapping,
    EditorView.domEventHandlers({ beforeinput: insertPlainly }),
    EditorView.contentAttributes.of({ "aria-label": "SQL" }),
    EditorView.updateListener.of(({ docChanged, state }) => {
      if (docChanged) draft.value = state.doc.toString();
    }),
  ];
}

interface Props {
  view: RefObject<EditorView | null>;
  tables: Table[];
  words: Vocabulary | undefined;
}

export function Editor(props: Props) {
  const { view } = props;
  const host = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    // In a shadow root, CodeMirror adopts its style sheets. Elsewhere it would write a style
    // element, which the Content-Security-Policy forbids.
    const root = host.current?.attachShadow({ mode: "open" });
    const made = new EditorView({
      doc: draft.peek(),
      parent: root,
      root,
      extensions: extensions((at) => complete(at, latest.current.tables, latest.current.words)),
    });
    view.current = made;
    return () => made.destroy();
  }, [view]);

  const text = draft.value;
  useLayoutEffect(() => {
    const doc = view.current?.state.doc;
    if (doc && doc.toString() !== text) {
      view.current?.dispatch({ changes: { from: 0, to: doc.length, insert: text } });
    }
  }, [view, text]);

  const last = run.value;
  useEffect(() => {
    const at = last?.state === "failed" && last.text === draft.peek() ? last.at : null;
    const scroll = at === null ? [] : [EditorView.scrollIntoView(at)];
    view.current?.dispatch({ effects: [markFault.of(at), ...scroll] });
  }, [view, last]);

  return <div ref={host} class="editor" />;
}
