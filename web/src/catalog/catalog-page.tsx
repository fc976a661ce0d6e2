import { Code, Rows3 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { cellText, identifier, query, records, select } from "../api/sql";
import type { Cell } from "../api/types";
import { health } from "../health/feed";
import { bytes, count, sentence, UNKNOWN } from "../lib/format";
import { usePolled } from "../lib/poll";
import { maskUrls } from "../lib/secrets";
import { execute, openInEditor } from "../sql/workspace";
import { Button } from "../ui/button";
import { Dialog } from "../ui/dialog";
import { SearchField } from "../ui/fields";
import { List, type ListColumn } from "../ui/list";
import { Page } from "../ui/page";
import { SqlText } from "../ui/sql-text";
import { Loaded } from "../ui/states";
import { Status } from "../ui/status";

type Row = Record<string, Cell>;

function text(key: string, title = sentence(key), look?: "name" | "wide"): ListColumn<Row> {
  return { title, look, cell: (row) => maskUrls(cellText(row[key])) || UNKNOWN };
}

function amount(key: string, title = sentence(key), format = count): ListColumn<Row> {
  const cell = (row: Row) => format(typeof row[key] === "number" ? row[key] : null);
  return { title, look: "number", cell };
}

const NAME = text("name", "Name", "name");
const STATE: ListColumn<Row> = {
  title: "State",
  cell: ({ state }) => <Status state={cellText(state)} />,
};

/** The widest column, which has room for what is wrong. */
function withTrouble(key: string, title: string): ListColumn<Row> {
  const { cell } = text(key, title);
  const both = (row: Row) => (
    <>
      {cell(row)}
      {row.trouble && <small class="trouble">{sentence(maskUrls(cellText(row.trouble)))}</small>}
    </>
  );
  return { title, look: "wide", cell: both };
}

interface Kind {
  title: string;
  /** As in SHOW CREATE. */
  word: string;
  /** As in SHOW, where that is not `word` with an S. */
  plural?: string;
  none: string;
  columns: ListColumn<Row>[];
  hasRows?: boolean;
}

const KINDS: Kind[] = [
  {
    title: "Models",
    word: "MODEL",
    none: "Add an ONNX detector, classifier or embedder with CREATE MODEL.",
    columns: [
      NAME,
      text("kind"),
      text("source", "From", "wide"),
      text("licence"),
      amount("labels"),
      amount("bytes", "Size", bytes),
    ],
  },
  {
    title: "Sources",
    word: "SOURCE",
    none: "A source takes in a camera, a file or a feed. Add one with CREATE SOURCE.",
    columns: [NAME, STATE, withTrouble("url", "From"), amount("rows"), amount("rejected")],
    hasRows: true,
  },
  {
    title: "Views",
    word: "MATERIALIZED VIEW",
    none: "A view is a query that stays up to date. Add one with CREATE MATERIALIZED VIEW.",
    columns: [
      NAME,
      STATE,
      text("kind"),
      withTrouble("watermark", "Complete until"),
      amount("rows"),
    ],
    hasRows: true,
  },
  {
    title: "Sketches",
    word: "SKETCH",
    plural: "SKETCHES",
    none: "A sketch sums up the history of sensors. Add one with CREATE SKETCH.",
    columns: [
      NAME,
      STATE,
      withTrouble("input", "On"),
      amount("sensors"),
      amount("periods"),
      amount("bytes", "Size", bytes),
    ],
    hasRows: true,
  },
  {
    title: "Rules",
    word: "RULE",
    none: "A rule acts on the rows that meet a condition. Add one with CREATE RULE.",
    columns: [
      NAME,
      STATE,
      text("input", "On"),
      text("action"),
      withTrouble("target", "To"),
      amount("fired"),
    ],
  },
  {
    title: "Sinks",
    word: "SINK",
    none: "A sink sends a view's rows elsewhere. Add one with CREATE SINK.",
    columns: [
      NAME,
      STATE,
      text("input", "From"),
      withTrouble("url", "To"),
      amount("delivered"),
      amount("waiting"),
    ],
  },
];

async function loadCatalog(signal: AbortSignal): Promise<Row[][]> {
  const { results } = await query(
    KINDS.map(({ word, plural = `${word}S` }) => `SHOW ${plural};`).join(""),
    { signal },
  );
  return results.map((result) => records(result));
}

/** The detector that a source gets if it names none. It is in no SHOW. */
function defaultDetector(): Row {
  const detector = health.value.data?.detector;
  const source = detector ? (detector.model ?? "Not on this machine yet") : null;
  return { name: "Default detector", kind: "detector", source };
}

function Definition(props: { word: string; name: string; onClose: () => void }) {
  const statement = `SHOW CREATE ${props.word} ${identifier(props.name)}`;
  const shown = usePolled((signal) => select<{ sql: string }>(statement, { signal }), 60_000);
  return (
    <Dialog title={props.name} wide onClose={props.onClose}>
      <div class="dialog-body">
        <Loaded from={shown}>{([row]) => <SqlText sql={maskUrls(row?.sql ?? "")} />}</Loaded>
      </div>
    </Dialog>
  );
}

function Section({ kind, rows, empty }: { kind: Kind; rows: Row[]; empty: ComponentChildren }) {
  const [opened, setOpened] = useState<string | null>(null);
  const buttons = (row: Row) => {
    const name = cellText(row.name);
    const showRows = () => {
      openInEditor(`FROM ${identifier(name)} LIMIT 100;`);
      void execute();
    };
    return (
      <>
        {kind.hasRows && (
          <Button icon={Rows3} look="quiet" label={`Rows of ${name}`} onClick={showRows} />
        )}
        <Button icon={Code} look="quiet" label={`SQL of ${name}`} onClick={() => setOpened(name)} />
      </>
    );
  };
  const last: ListColumn<Row>[] =
    kind.word === "MODEL" ? [] : [{ title: "Actions", look: "buttons", cell: buttons }];
  return (
    <section class="card">
      <header>
        <h2>{kind.title}</h2>
        <span class="muted">{count(rows.length)}</span>
      </header>
      {rows.length > 0 ? (
        <List label={kind.title} columns={[...kind.columns, ...last]} rows={rows} />
      ) : (
        <p class="card-body muted">{empty}</p>
      )}
      {opened !== null && (
        <Definition word={kind.word} name={opened} onClose={() => setOpened(null)} />
      )}
    </section>
  );
}

export function CatalogPage() {
  const catalog = usePolled(loadCatalog, 3000);
  const [search, setSearch] = useState("");
  const companions = health.value.data?.sources.filter(({ companion }) => companion) ?? [];
  const wanted = (row: Row) => {
    const name = cellText(row.name);
    // A video source's tracks, frames and so on show only to a search.
    if (!search) return !companions.some((source) => source.name === name);
    return name.toLowerCase().includes(search.trim().toLowerCase());
  };
  const field = <SearchField label="Search by name" value={search} onChange={setSearch} />;
  return (
    <Page title="Catalog" actions={field}>
      <Loaded from={catalog}>
        {(all) => (
          <div class="stack">
            {KINDS.map((kind, index) => {
              const rows = [
                ...(kind.word === "MODEL" ? [defaultDetector()] : []),
                ...(all[index] ?? []),
              ];
              const empty = search ? "None has that name." : kind.none;
              return (
                <Section key={kind.word} kind={kind} rows={rows.filter(wanted)} empty={empty} />
              );
            })}
          </div>
        )}
      </Loaded>
    </Page>
  );
}
