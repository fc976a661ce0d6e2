/** Reads a camera's form back from the statement that defines its source. */

import type { Camera } from "../api/types";
import { tokenize, unquote } from "../lib/tokens";
import { DEFAULT_RECORD_RETENTION, type StoredCamera } from "./camera-sql";

/** The options in the brackets after WITH, with the words of each value, unquoted. */
function readOptions(code: string[]): Map<string, string[]> {
  const options = new Map<string, string[]>();
  let value: string[] | undefined;
  let depth = 0;
  for (const text of code.slice(code.findIndex((word) => /^with$/i.test(word)) + 1)) {
    if (text === "(" || text === "[") depth++;
    else if (text === ")" || text === "]") depth--;
    else if (depth === 1 && text === ",") value = undefined;
    else if (depth === 1 && !value) options.set(unquote(text).toLowerCase(), (value = []));
    else if (!/^(?:[:=>]|interval)$/i.test(text)) value?.push(unquote(text));
  }
  return options;
}

/** Null if a query lists the source's cameras. */
export function readStoredCamera(camera: Camera, sql: string): StoredCamera | null {
  const code = tokenize(sql).filter(({ kind }) => kind !== "space" && kind !== "comment");
  const input = code[code.findIndex(({ text }) => /^from$/i.test(text)) + 1];
  if (input?.kind !== "string") return null;
  const options = readOptions(code.map(({ text }) => text));
  const option = (name: string) => options.get(name)?.join(" ") ?? "";
  return {
    source: camera.source,
    optionNames: [...options.keys()],
    form: {
      title: camera.title ?? "",
      url: unquote(input.text),
      user: option("user"),
      password: "",
      tags: camera.tags?.join(", ") ?? "",
      latitude: String(camera.latitude ?? ""),
      longitude: String(camera.longitude ?? ""),
      record: option("record"),
      recordRetention: option("record_retention") || DEFAULT_RECORD_RETENTION,
      retention: option("retention"),
    },
  };
}
