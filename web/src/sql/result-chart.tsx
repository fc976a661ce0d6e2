import { ChartLine } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type { Result } from "../api/types";
import { Chart, Swatch } from "../ui/chart";
import { SelectField } from "../ui/fields";
import { Empty } from "../ui/states";
import { chartData, guessPlan, isNumeric } from "./chart-data";

export function ResultChart({ result }: { result: Result }) {
  const [plan, setPlan] = useState(() => guessPlan(result));
  const { chart, note } = useMemo(() => chartData(result, plan), [result, plan]);
  const all = result.columns.map((column, value) => ({ value, label: column.name, column }));
  const numbers = all.filter(({ column }) => isNumeric(column));
  return (
    <div class="result-chart">
      <div class="toolbar">
        <SelectField
          inline
          label="Across"
          options={all}
          value={plan.x}
          onChange={(x) => setPlan({ ...plan, x })}
        />
        <SelectField<number | null>
          inline
          label="Up"
          options={[{ value: null, label: "All numbers" }, ...numbers]}
          value={plan.y}
          onChange={(y) => setPlan({ ...plan, y })}
        />
        <SelectField<number | null>
          inline
          label="Split by"
          options={[{ value: null, label: "Nothing" }, ...all]}
          value={plan.split}
          onChange={(split) => setPlan({ ...plan, split })}
        />
      </div>
      {chart.series.length > 0 ? (
        <Chart {...chart} />
      ) : (
        <Empty icon={ChartLine} title="Nothing to draw">
          Choose another column to go across.
        </Empty>
      )}
      <div class="legend">
        {chart.series.map(({ label }, index) => (
          <span key={index}>
            <Swatch index={index} />
            {label}
          </span>
        ))}
        {note && <span class="warn-text">{note}</span>}
      </div>
    </div>
  );
}
