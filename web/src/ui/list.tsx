import type { ComponentChildren } from "preact";

export interface ListColumn<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  look?: "number" | "name" | "wide" | "buttons";
}

/** A table of a few hundred things at most, such as cameras or views. */
export function List<T>(props: { label: string; columns: ListColumn<T>[]; rows: T[] }) {
  return (
    <div class="list" role="group" aria-label={props.label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {props.columns.map(({ title, look }) => (
              <th key={title} class={look} scope="col">
                <span class={look === "buttons" ? "unseen" : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.map((row, index) => (
            <tr key={index}>
              {props.columns.map(({ title, look, cell }) => (
                <td key={title} class={look} data-title={title}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
