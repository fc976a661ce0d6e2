import {
  snippetCompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
} from "@codemirror/autocomplete";
import { SQLDialect } from "@codemirror/lang-sql";
import { tokenize } from "../lib/tokens";
import type { Table, Vocabulary } from "./schema";

const KEYWORDS = `add advance all alter and anti as asc asof before begin between by cascade case
  cast changes clip commit concept cooldown copy create cross day days default define delete desc
  describe disable distinct do drop else emit enable end except exclude exists explain filter from
  full group having hour hours if ilike in inner insert intersect interval into is join left like
  limit macro match_events match_recognize materialized measures minute minutes model not notify
  offset on or order outer over partition pattern per pivot qualify refresh replace resume right role
  rollback rule save second seconds select semi set show sink source table then to token union unpivot
  update using values view wait when where window with within zone`.split(/\s+/);

export const dialect = SQLDialect.define({
  keywords: KEYWORDS.join(" "),
  types:
    "bigint blob boolean date decimal double float geometry int integer text timestamp varchar",
  doubleDollarQuotedStrings: true,
  specialVar: "?$",
});

/** Those that DuckDB's list lacks, since they are rewritten before it sees them. */
const FUNCTIONS = [
  "cameras()",
  "clip(camera, start_ts, end_ts, track_id)",
  "crop(camera, ts, track_id)",
  "detect(path)",
  "embed(path)",
  "fluent(starts, stops)",
  "frames(path)",
  "geofence(rel, t, point, fences)",
  "hop(rel, t, slide, size)",
  "hop_rows(rel, t, slide, n)",
  "in_zone(camera, box, zone)",
  "intervals(rel, t, condition)",
  "is_a(label, concept)",
  "nearby(rel, t, point)",
  "nearby_changes(rel, t, point)",
  "obj_match(a, b)",
  "probable_fluent(starts, stops)",
  "session(rel, t, gap)",
  "snapshot(camera, ts, track_id)",
  "sustained(rel, t, condition, length)",
  "track(rel)",
  "tumble(rel, t, size)",
  "tumble_rows(rel, t, n)",
  "window_between(rel, t, opens, closes)",
];

const STATEMENTS = [
  "CREATE SOURCE ${name} FROM '${url}'",
  "CREATE ZONE ${name} ON ${camera} AS 'LINESTRING(${0 0, 100 100})'",
  "CREATE MATERIALIZED VIEW ${name} AS\n\tSELECT ${columns} FROM ${stream}",
  "CREATE RULE ${name} ON ${stream} WHEN ${condition} DO NOTIFY 'console'",
  "CREATE SINK ${name} FROM ${stream} INTO '${url}'",
  "CREATE MODEL ${name} FROM '${path}'",
  "CREATE CONCEPT ${name} AS (${labels})",
  "CREATE TOKEN ${name} ROLE ${reader}",
  "ALTER SOURCE ${name} SET (${option} = ${value})",
  ..."CAMERAS SOURCES SINKS RULES ZONES MODELS CONCEPTS LIBRARY TOKENS"
    .split(" ")
    .map((things) => `SHOW ${things}`),
  "SHOW MATERIALIZED VIEWS",
].map((template) =>
  snippetCompletion(template, { label: template.replace(/ \$[^]*/, ""), type: "keyword" }),
);

function functions(words: Vocabulary | undefined): Completion[] {
  const known = new Map<string, Completion>();
  const add = (label: string, more: Partial<Completion>) =>
    known.set(label, snippetCompletion(`${label}(\${})`, { label, type: "function", ...more }));
  const addOurs = (usage: string, info?: string) => {
    const label = usage.slice(0, usage.indexOf("("));
    add(label, { detail: usage.slice(label.length), info, boost: 0 });
  };
  for (const name of words?.functions ?? []) add(name, { boost: -5 });
  for (const usage of FUNCTIONS) addOurs(usage);
  for (const { usage, description } of words?.library ?? []) addOurs(usage, description);
  return [...known.values()];
}

export function complete(
  context: CompletionContext,
  tables: Table[],
  words: Vocabulary | undefined,
): CompletionResult | null {
  const word = context.matchBefore(/[\p{L}\p{N}_]*/u);
  const before = tokenize(context.state.sliceDoc(0, context.pos));
  const last = before.at(-1);
  if (!word || ["string", "comment", "number"].includes(last?.kind ?? "")) return null;
  const afterDot = context.state.sliceDoc(word.from - 1, word.from) === ".";
  if (!word.text && !afterDot && !context.explicit) return null;

  const all = tokenize(context.state.doc.toString());
  const written = new Set(all.map(({ text }) => text.toLowerCase()));
  const columns = new Map<string, Completion>();
  for (const table of tables) {
    if (!written.has(table.name.replace(/^\w+\./, "").toLowerCase())) continue;
    for (const { name, type } of table.columns) {
      columns.set(name, { label: name, detail: type.toLowerCase(), type: "property", boost: 5 });
    }
  }
  if (afterDot) return { from: word.from, options: [...columns.values()] };

  const code = before.filter(({ kind }) => kind !== "space" && kind !== "comment");
  const statement = code.slice(code.findLastIndex(({ text }) => text === ";") + 1);
  const opening = context.matchBefore(/\b(?:create|show|alter) \w*/i);
  if (opening && statement.length <= 2) return { from: opening.from, options: STATEMENTS };

  const keywords = KEYWORDS.map((key) => ({ label: key.toUpperCase(), type: "keyword", boost: 2 }));
  const names = tables.map(({ name }) => ({ label: name, type: "class", boost: 4 }));
  const options =
    statement.length <= 1
      ? [...keywords, ...STATEMENTS]
      : [...columns.values(), ...names, ...functions(words), ...keywords];
  return { from: word.from, options, validFor: /^[\p{L}\p{N}_]*$/u };
}
