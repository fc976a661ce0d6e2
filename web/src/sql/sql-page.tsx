import type { EditorView } from "@codemirror/view";
import { Play, Square } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { loadCameras } from "../cameras/cameras";
import { loadZones } from "../counters/zones";
import { plural } from "../lib/format";
import { usePolled } from "../lib/poll";
import { Button } from "../ui/button";
import { SelectField } from "../ui/fields";
import { Page } from "../ui/page";
import { Editor, runEditor } from "./editor";
import { examples } from "./examples";
import { Results } from "./results";
import { loadTables, loadVocabulary } from "./schema";
import { SidePanel } from "./side-panel";
import { cancel, rowLimit, run } from "./workspace";

const LIMITS = [1000, 10_000, 100_000].map((value) => ({ value, label: plural(value, "row") }));
const RUN_KEY = /Mac|iPad|iPhone/.test(navigator.userAgent) ? "⌘ ↵" : "Ctrl ↵";

async function describeDatabase(signal: AbortSignal) {
  const words = await loadVocabulary(signal);
  const tables = await loadTables(words, signal);
  const [cameras, zones] = await Promise.all([loadCameras(signal), loadZones(signal)]);
  return { words, tables, examples: examples(cameras, zones, words) };
}

export function SqlPage() {
  const view = useRef<EditorView | null>(null);
  const about = usePolled(describeDatabase, 30_000);
  const last = run.value;
  const running = last?.state === "running";
  useEffect(() => {
    // A statement that gave no rows may have made a table.
    if (last?.state === "done" && last.answer.results.length === 0) about.reload();
  }, [last]);

  const actions = (
    <>
      <SelectField
        inline
        label="Limit"
        options={LIMITS}
        value={rowLimit.value}
        onChange={(limit) => (rowLimit.value = limit)}
      />
      <Button
        icon={running ? Square : Play}
        look={running ? undefined : "primary"}
        onClick={running ? cancel : () => runEditor(view.current)}
      >
        {running ? (last.answer.live ? "Stop" : "Cancel") : "Run"}
        {!running && <kbd aria-hidden="true">{RUN_KEY}</kbd>}
      </Button>
    </>
  );
  return (
    <Page title="SQL" actions={actions} fill>
      <div class="sql-page">
        <Editor view={view} tables={about.data?.tables ?? []} words={about.data?.words} />
        <section class="results" aria-label="Results">
          <Results />
        </section>
        <SidePanel about={about} />
      </div>
    </Page>
  );
}
