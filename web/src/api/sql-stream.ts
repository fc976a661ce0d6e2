import { ApiError, request, type ErrorBody } from "./client";
import { parseExactly } from "./sql";
import type { Answer, Cell, Column } from "./types";

const MOST_CHARACTERS = 64 << 20;

/** An answer so far. */
export interface Arriving extends Answer {
  /** Its last result is that of EMIT CHANGES, and grows until it is stopped. */
  live: boolean;
  task: { name: string; fraction: number } | null;
}

type Line =
  | Cell[]
  | { columns: Column[]; live: boolean }
  | { truncated: boolean }
  | { warning: string }
  | { progress: string; fraction: number }
  | { seconds: number }
  | { error: ErrorBody };

/** True for the line that ends the answer. */
function take(answer: Arriving, line: Line): boolean {
  const result = answer.results.at(-1);
  if (Array.isArray(line)) {
    result?.rows.push(line);
  } else if ("columns" in line) {
    answer.results.push({ columns: line.columns, rows: [], truncated: false });
    answer.live = line.live;
  } else if ("truncated" in line) {
    if (result) result.truncated = line.truncated;
  } else if ("warning" in line) {
    if (answer.warnings.length < 20) answer.warnings.push(line.warning);
  } else if ("progress" in line) {
    answer.task = { name: line.progress, fraction: line.fraction };
  } else if ("error" in line) {
    const { message, code, hint, position } = line.error;
    throw new ApiError(message, code, hint, position);
  } else if ("seconds" in line) {
    answer.seconds = line.seconds;
    return true;
  }
  return false;
}

/** Runs statements, and fills `answer` as the server finds their rows. */
export function streamQuery(
  sql: string,
  options: { max_rows: number; signal: AbortSignal },
  answer: Arriving,
): Promise<void> {
  const { max_rows, signal } = options;
  const read = async (response: Response) => {
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    let characters = 0;
    let whole = false;
    for (let part = await reader?.read(); part?.value !== undefined; part = await reader?.read()) {
      characters += part.value.length;
      if (characters > MOST_CHARACTERS) {
        await reader?.cancel();
        throw new ApiError("The result is too large to show.", "limit", "Ask for fewer rows.");
      }
      const lines = part.value.split("\n");
      lines[0] = rest + (lines[0] ?? "");
      rest = lines.pop() ?? "";
      for (const line of parseExactly(`[${lines.filter(Boolean).join()}]`) as Line[]) {
        whole = take(answer, line);
      }
    }
    if (!whole) throw new ApiError("The server broke off its answer.", "unreachable");
  };
  const body = { sql, max_rows, progress: true };
  return request("/v1/sql", { body, signal, accept: "application/x-ndjson" }, read);
}
