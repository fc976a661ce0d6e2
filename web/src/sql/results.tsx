import {
  ChartLine,
  CircleCheck,
  CircleStop,
  Download,
  Film,
  Rows3,
  Table2,
  TriangleAlert,
} from "lucide-preact";
import { useState } from "preact/hooks";
import type { Arriving } from "../api/sql-stream";
import type { Answer, Cell } from "../api/types";
import { duration, percent, plural, sentence } from "../lib/format";
import { maskUrls } from "../lib/secrets";
import { Button } from "../ui/button";
import { Choice } from "../ui/choice";
import { ClipDialog } from "../ui/clip-dialog";
import { SelectField } from "../ui/fields";
import { Empty, ErrorNote, Loading } from "../ui/states";
import { Status } from "../ui/status";
import { canChart } from "./chart-data";
import { downloadCsv } from "./csv";
import { hasFrames, momentOf } from "./moments";
import { ResultChart } from "./result-chart";
import { ResultFrames } from "./result-frames";
import { ResultTable } from "./result-table";
import { form, run, type Form } from "./workspace";

interface Props {
  answer: Answer;
  /** More rows are coming. */
  live: boolean;
}

function Rows({ answer, live }: Props) {
  const [index, setIndex] = useState(answer.results.length - 1);
  const [opened, setOpened] = useState<Cell[] | null>(null);
  const result = answer.results[index];
  if (!result) {
    return (
      <Empty icon={CircleCheck} title="Done">
        It took {duration(answer.seconds)}.
      </Empty>
    );
  }
  const blocked = {
    table: undefined,
    chart: canChart(result) ? undefined : "Needs a number and another column",
    frames: hasFrames(result.columns) ? undefined : "Needs the columns camera and ts",
  };
  const shown = blocked[form.value] || result.rows.length === 0 ? "table" : form.value;
  return (
    <>
      <div class="toolbar results-bar">
        <Choice<Form>
          label="Show as"
          value={shown}
          onChange={(chosen) => (form.value = chosen)}
          options={[
            { value: "table", label: "Table", icon: Table2 },
            { value: "chart", label: "Chart", icon: ChartLine, blocked: blocked.chart },
            { value: "frames", label: "Frames", icon: Film, blocked: blocked.frames },
          ]}
        />
        {answer.results.length > 1 && (
          <SelectField
            inline
            label="Result"
            options={answer.results.map((_, value, all) => ({
              value,
              label: `${value + 1} of ${all.length}`,
            }))}
            value={index}
            onChange={setIndex}
          />
        )}
        {live && <Status state="live" />}
        <span class="muted grow" role={live ? undefined : "status"}>
          {plural(result.rows.length, "row")} in {duration(answer.seconds)}
          {result.truncated && <span class="warn-text"> · cut at the limit</span>}
        </span>
        <Button icon={Download} look="quiet" onClick={() => downloadCsv(result)}>
          CSV
        </Button>
      </div>
      {shown === "table" && (
        <ResultTable key={index} follow={live} result={result} onOpen={setOpened} />
      )}
      {shown === "chart" && <ResultChart key={index} result={result} />}
      {shown === "frames" && <ResultFrames key={index} result={result} onOpen={setOpened} />}
      {opened && (
        <ClipDialog moment={momentOf(result.columns, opened)} onClose={() => setOpened(null)} />
      )}
    </>
  );
}

function progress({ task }: Arriving): string {
  if (!task || task.fraction >= 1) return "Running";
  return task.fraction < 0 ? task.name : `${task.name} · ${percent(task.fraction)}`;
}

export function Results() {
  const last = run.value;
  switch (last?.state) {
    case undefined:
      return (
        <Empty icon={Rows3} title="No results yet">
          Rows show as a table, a chart, or frames that play their clip.
        </Empty>
      );
    case "cancelled":
      return <Empty icon={CircleStop} title="Cancelled" />;
    case "failed": {
      const lines = last.at === null ? [] : last.text.slice(0, last.at).split("\n");
      return (
        <div class="results-notes stack">
          <ErrorNote error={last.error} />
          {lines.length > 0 && (
            <p class="muted">
              Line {lines.length}, column {(lines.at(-1)?.length ?? 0) + 1}
            </p>
          )}
        </div>
      );
    }
    case "running":
    case "done":
      if (last.state === "running" && !last.answer.live)
        return <Loading label={progress(last.answer)} />;
      return (
        <>
          {last.answer.warnings.length > 0 && (
            <div class="results-notes stack">
              {last.answer.warnings.map((warning, index) => (
                <div key={index} class="note warn">
                  <TriangleAlert />
                  <p>{sentence(maskUrls(warning))}</p>
                </div>
              ))}
            </div>
          )}
          <Rows live={last.state === "running"} answer={last.answer} />
        </>
      );
  }
}
