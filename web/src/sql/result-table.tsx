import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { cellText } from "../api/sql";
import type { Cell, Result } from "../api/types";
import { useSize } from "../lib/observe";
import { maskUrls } from "../lib/secrets";

/** As in styles/sql.css. */
const ROW_HEIGHT = 28;
const SPARE_ROWS = 12;
const LONGEST_SHOWN = 400;
/** A result of this many rows is drawn whole, so a plan or a statement can keep its lines. */
const FEW_ROWS = 10;

function widths({ columns, rows }: Result): number[] {
  const every = Math.ceil(rows.length / 500);
  const sample = rows.filter((_, index) => index % every === 0 || index === rows.length - 1);
  return columns.map(({ name, type }, index) => {
    const longest = Math.max(...sample.map((row) => cellText(row[index]).length), 6);
    return Math.min(Math.max(longest, name.length, Math.min(type.length, 12)), 56);
  });
}

function Value({ cell, whole }: { cell: Cell; whole: boolean }) {
  if (cell === null) return <i class="null">NULL</i>;
  const text = maskUrls(cellText(cell));
  return <>{whole || text.length <= LONGEST_SHOWN ? text : `${text.slice(0, LONGEST_SHOWN)}…`}</>;
}

interface Props {
  result: Result;
  /** Keeps the end in view as rows come, unless the user has scrolled away from it. */
  follow: boolean;
  onOpen: (row: Cell[]) => void;
}

/** Draws only the rows that are in view. A click or Enter opens one. */
export function ResultTable({ result, follow, onOpen }: Props) {
  const { columns, rows } = result;
  const scroller = useRef<HTMLDivElement>(null);
  const id = useId();
  const { height } = useSize(scroller);
  const [top, setTop] = useState(0);
  const [current, setCurrent] = useState(0);
  const sizes = useMemo(() => widths(result), [result]);
  const hasLines = (cell: Cell) => typeof cell === "string" && cell.includes("\n");
  const whole = rows.length <= FEW_ROWS && rows.some((row) => row.some(hasLines));

  const page = Math.ceil(height / ROW_HEIGHT);
  const first = whole ? 0 : Math.max(0, Math.floor(top / ROW_HEIGHT) - SPARE_ROWS);
  const shown = rows.slice(first, first + page + 2 * SPARE_ROWS);
  const looks = columns.map(({ kind }) =>
    kind === "integer" || kind === "number" ? "number" : "",
  );

  const drawn = useRef(0);
  useLayoutEffect(() => {
    const atEnd = top + height >= drawn.current * ROW_HEIGHT;
    if (follow && atEnd) scroller.current?.scrollTo({ top: rows.length * ROW_HEIGHT });
    drawn.current = rows.length;
  }, [rows.length]);

  const onKeyDown = (event: KeyboardEvent) => {
    const row = rows[current];
    const all = rows.length;
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: all,
      Home: -all,
    };
    const by = (steps as Record<string, number | undefined>)[event.key];
    if (event.key === "Enter" && row) onOpen(row);
    else if (by === undefined || whole) return;
    event.preventDefault();
    const next = Math.max(0, Math.min(all - 1, current + (by ?? 0)));
    setCurrent(next);
    const least = (next + 3) * ROW_HEIGHT - height;
    scroller.current?.scrollTo({ top: Math.min(Math.max(top, least), next * ROW_HEIGHT) });
  };

  return (
    <div
      ref={scroller}
      class={whole ? "result-table whole" : "result-table"}
      role="grid"
      aria-label="Result"
      aria-rowcount={rows.length + 1}
      aria-activedescendant={`${id}-${current}`}
      tabIndex={0}
      onScroll={(event) => setTop(event.currentTarget.scrollTop)}
      onKeyDown={onKeyDown}
    >
      <table role="presentation">
        <thead>
          <tr role="row" aria-rowindex={1}>
            {columns.map(({ name, type }, index) => (
              <th key={index} role="columnheader" class={looks[index]} title={`${name} ${type}`}>
                <div style={whole ? {} : { width: `${sizes[index] ?? 0}ch` }}>
                  {name}
                  <small>{type.toLowerCase()}</small>
                </div>
              </th>
            ))}
            <td class="rest" aria-hidden="true" />
          </tr>
        </thead>
        <tbody>
          <tr aria-hidden="true" style={{ height: `${first * ROW_HEIGHT}px` }} />
          {shown.map((row, offset) => (
            <tr
              key={first + offset}
              id={`${id}-${first + offset}`}
              role="row"
              class={first + offset === current ? "current" : ""}
              aria-rowindex={first + offset + 2}
              onClick={() => {
                setCurrent(first + offset);
                if (getSelection()?.isCollapsed) onOpen(row);
              }}
            >
              {row.map((cell, index) => (
                <td key={index} role="gridcell" class={looks[index]}>
                  <Value cell={cell} whole={whole} />
                </td>
              ))}
              <td aria-hidden="true" />
            </tr>
          ))}
          <tr
            aria-hidden="true"
            style={{ height: `${(rows.length - first - shown.length) * ROW_HEIGHT}px` }}
          />
        </tbody>
      </table>
    </div>
  );
}
