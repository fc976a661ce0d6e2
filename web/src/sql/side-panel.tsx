import { ChevronRight, Database, History } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Polled } from "../lib/poll";
import { Button } from "../ui/button";
import { Choice } from "../ui/choice";
import { Empty, Loaded } from "../ui/states";
import type { Example } from "./examples";
import type { Table } from "./schema";
import { draft, execute, form, history, type Form } from "./workspace";

function runNow(sql: string, shown: Form = "table"): void {
  form.value = shown;
  draft.value = sql;
  void execute();
  // On a phone, this panel is below the results.
  document.querySelector(".page-body")?.scrollTo({ top: 0 });
}

function Examples({ examples }: { examples: Example[] }) {
  return (
    <ul class="picks" aria-label="Examples">
      {examples.map(({ title, about, sql, shown }) => (
        <li key={title}>
          <button type="button" onClick={() => runNow(sql, shown)}>
            <b>{title}</b>
            <span>{about}</span>
          </button>
        </li>
      ))}
    </ul>
  );
}

function Tables({ tables }: { tables: Table[] }) {
  if (tables.length === 0) return <Empty icon={Database} title="No tables yet" />;
  return (
    <div class="schema">
      {tables.map(({ name, columns }) => (
        <details key={name}>
          <summary>
            <ChevronRight />
            <span>{name}</span>
          </summary>
          <dl>
            {columns.map((column) => (
              <div key={column.name}>
                <dt>{column.name}</dt>
                <dd title={column.type}>{column.type.toLowerCase()}</dd>
              </div>
            ))}
          </dl>
          <Button onClick={() => runNow(`FROM ${name} LIMIT 100;`)}>Show rows</Button>
        </details>
      ))}
    </div>
  );
}

function Earlier() {
  if (history.value.length === 0) {
    return (
      <Empty icon={History} title="No history yet">
        It is kept in this browser, without passwords.
      </Empty>
    );
  }
  return (
    <>
      <ul class="picks" aria-label="History">
        {history.value.map((sql) => (
          <li key={sql}>
            <button type="button" onClick={() => (draft.value = sql)}>
              <code>{sql}</code>
            </button>
          </li>
        ))}
      </ul>
      <Button look="quiet" onClick={() => (history.value = [])}>
        Clear history
      </Button>
    </>
  );
}

const TABS = ["Examples", "Tables", "History"].map((label) => ({ label, value: label }));

export function SidePanel({ about }: { about: Polled<{ examples: Example[]; tables: Table[] }> }) {
  const [tab, setTab] = useState("Examples");
  return (
    <aside class="sql-side" aria-label="Examples, tables and history">
      <Choice label="Show" options={TABS} value={tab} onChange={setTab} />
      <div class="sql-side-body">
        {tab === "History" ? (
          <Earlier />
        ) : (
          <Loaded from={about}>
            {(data) => (tab === "Tables" ? <Tables {...data} /> : <Examples {...data} />)}
          </Loaded>
        )}
      </div>
    </aside>
  );
}
