import { ChevronRight, SquareTerminal } from "lucide-preact";
import { tokenize } from "../lib/tokens";
import { openInEditor } from "../sql/workspace";
import { Button } from "./button";

/** A statement to read. Keywords are known by their capitals. */
export function SqlText({ sql }: { sql: string }) {
  return (
    <pre class="sql-text">
      {tokenize(sql).map(({ kind, text }) => (
        <span class={kind === "word" && /^[A-Z_]+$/.test(text) ? "sql-keyword" : `sql-${kind}`}>
          {text}
        </span>
      ))}
    </pre>
  );
}

/** The SQL behind a form or a card. */
export function SqlDetails(props: { sql: string; open?: boolean; editable?: boolean }) {
  return (
    <details class="sql-details" open={props.open}>
      <summary>
        <ChevronRight />
        SQL
      </summary>
      <SqlText sql={props.sql} />
      {props.editable && (
        <Button icon={SquareTerminal} onClick={() => openInEditor(props.sql)}>
          Open in editor
        </Button>
      )}
    </details>
  );
}
