/**
 * A counter is a materialized view of `crossings`. The console keeps nothing else about it: this
 * file writes such a view, and knows one again by its text, whoever wrote it.
 */

import { identifier, literal } from "../api/sql";
import { tokenize, unquote } from "../lib/tokens";
import { sketchWkt, type Sketch } from "./sketch";

export interface Counter {
  view: string;
  source: string;
  /** Null for all of the source's cameras. */
  camera: string | null;
  zone: string;
  /** A label or a concept; null for everything. */
  what: string | null;
  /** Null for both ways. */
  direction: string | null;
  /** Rows before this time are not counted. */
  since: string | null;
}

export function createZoneSql(zone: string, camera: string, sketch: Sketch): string {
  const { width, height } = sketch.picture;
  return `CREATE ZONE ${identifier(zone)} ON ${identifier(camera)}
  AS ${literal(sketchWkt(sketch))}
  WITH (picture = '${width}x${height}');`;
}

export function dropZoneSql(zone: string, camera: string): string {
  return `DROP ZONE IF EXISTS ${identifier(zone)} ON ${identifier(camera)};`;
}

export function createViewSql({ view, source, camera, zone, what, since }: Counter): string {
  const conditions = [
    camera !== null && `camera = ${literal(camera)}`,
    since !== null && `ts >= ${literal(since)}`,
  ].filter(Boolean);
  const input =
    conditions.length > 0
      ? `(FROM ${identifier(source)} WHERE ${conditions.join("\n      AND ")})`
      : identifier(source);
  const filter = what === null ? "" : `\n  WHERE is_a(label, ${literal(what)})`;
  return `CREATE MATERIALIZED VIEW ${identifier(view)} AS
  SELECT * FROM crossings(
    ${input},
    ${literal(zone)})${filter};`;
}

export function dropViewSql(view: string): string {
  return `DROP MATERIALIZED VIEW IF EXISTS ${identifier(view)};`;
}

export interface AlertChoice {
  direction: string | null;
  cooldownSeconds: number;
  clip: boolean;
}

export function createRuleSql(rule: string, view: string, choice: AlertChoice): string {
  const lines = [
    `CREATE RULE ${identifier(rule)} ON ${identifier(view)}`,
    choice.direction !== null && `WHEN NEW.direction = ${literal(choice.direction)}`,
    choice.cooldownSeconds > 0 && `COOLDOWN INTERVAL ${choice.cooldownSeconds} SECONDS`,
    choice.clip ? "DO SAVE CLIP;" : "DO NOTIFY 'console';",
  ];
  return lines.filter(Boolean).join("\n  ");
}

export function dropRuleSql(rule: string): string {
  return `DROP RULE IF EXISTS ${identifier(rule)};`;
}

// In the text that these match, each string is $N and each quoted name #N, and words have one space.
const NAME = String.raw`(?:#\d+|[^\s#$(),]+)`;
const CONDITION = String.raw`(?:camera = |direction = |ts > = )\$\d+|is_a \( label , \$\d+ \)`;
const WHERE = `(?: where (?:${CONDITION})(?: and (?:${CONDITION}))*)?`;
const FROM = String.raw`(?:select \* )?from`;
const COUNTER = new RegExp(
  String.raw`^create .*? as ${FROM} crossings \( (?:(${NAME})|\( ${FROM} (${NAME})${WHERE} \)) , ` +
    String.raw`(\$\d+)(?: , \w+ : = [\w.]+)* \)${WHERE}(?: ;)?$`,
  "i",
);

/** The counter that a view's statement makes, or null if it is any other view. */
export function readCounter(view: string, sql: string): Counter | null {
  const tokens = tokenize(sql).filter(({ kind }) => kind !== "space" && kind !== "comment");
  const plain = tokens
    .map(({ kind, text }, i) => (kind === "string" ? `$${i}` : kind === "name" ? `#${i}` : text))
    .join(" ");
  const [, whole, filtered, zone] = COUNTER.exec(plain) ?? [];
  const source = whole ?? filtered;
  if (source === undefined || zone === undefined) return null;
  const value = (word: string) =>
    /^[#$]/.test(word) ? unquote(tokens[Number(word.slice(1))]?.text ?? "") : word;
  const after = (words: string) => {
    const found = new RegExp(String.raw`(?:where|and) ${words} (\$\d+)`, "i").exec(plain)?.[1];
    return found === undefined ? null : value(found);
  };
  return {
    view,
    source: value(source),
    camera: after("camera ="),
    zone: value(zone),
    what: after(String.raw`is_a \( label ,`),
    direction: after("direction ="),
    since: after("ts > ="),
  };
}
