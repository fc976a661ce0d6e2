import { identifier, literal } from "../api/sql";
import { MASK, maskAddress } from "../lib/secrets";
import { isFile } from "./address";

export interface CameraForm {
  title: string;
  url: string;
  user: string;
  password: string;
  tags: string;
  latitude: string;
  longitude: string;
  record: string;
  recordRetention: string;
  retention: string;
}

export const DEFAULT_RECORD_RETENTION = "7 days";

/** Each option's value in SQL, which is empty for one that is not set. */
function optionsOf(form: CameraForm, toShow: boolean): Record<string, string> {
  const text = (value: string) => value && literal(value);
  const number = (value: string) => value.trim() && String(Number(value));
  const tags = form.tags.split(",").flatMap((tag) => text(tag.trim()) || []);
  return {
    title: text(form.title.trim()),
    user: text(form.user),
    password: text(toShow && form.password ? MASK : form.password),
    tags: tags.length > 0 ? `[${tags.join(", ")}]` : "",
    latitude: number(form.latitude),
    longitude: number(form.longitude),
    retention: text(form.retention),
    record: text(form.record.trim()),
    record_retention: form.record.trim() && text(form.recordRetention),
  };
}

function assignments(options: [string, string][]): string {
  return options.flatMap(([option, value]) => (value ? `${option} = ${value}` : [])).join(", ");
}

function fromClause(url: string, toShow: boolean): string {
  return `FROM ${literal(toShow ? maskAddress(url) : url)}`;
}

/** The statement that adds a camera; `toShow` leaves its password out. */
export function createCameraSql(name: string, form: CameraForm, toShow: boolean): string {
  const url = form.url.trim();
  const loop = isFile(url) ? "true" : "";
  const options = assignments(Object.entries({ ...optionsOf(form, toShow), loop }));
  const settings = options && `\nWITH (${options})`;
  return `CREATE SOURCE ${identifier(name)} ${fromClause(url, toShow)}${settings};`;
}

/** A source of one camera, as it is now. */
export interface StoredCamera {
  source: string;
  /** With no password, and *** for the secret parts of its address. */
  form: CameraForm;
  optionNames: string[];
}

/** The statements that change only what differs, so that secrets which are left alone stay. */
export function alterCameraSql(stored: StoredCamera, form: CameraForm, toShow: boolean): string {
  const url = form.url.trim();
  const moved = url !== stored.form.url;
  const before = optionsOf(stored.form, toShow);
  const changed = Object.entries(optionsOf(form, toShow)).filter(
    ([option, value]) => value !== before[option],
  );
  const cleared = changed.flatMap(([option, value]) => (value ? [] : option));
  if (cleared.includes("record")) cleared.push("record_max_size");
  // These options would win over a login in the new address.
  const hasNewLogin = moved && /:\/\/[^/]*:.*@/.test(url) && !form.password;
  if (hasNewLogin && form.user === stored.form.user) cleared.push("user");
  if (hasNewLogin || (cleared.includes("user") && !form.password)) {
    cleared.push("password", "password_file");
  }

  const set = assignments(changed);
  const reset = stored.optionNames.filter((option) => cleared.includes(option)).join(", ");
  const change = [moved && fromClause(url, toShow), set && `SET (${set})`].filter(Boolean);
  return [change.join("\n"), reset && `RESET (${reset})`]
    .filter(Boolean)
    .map((clause) => `ALTER SOURCE ${identifier(stored.source)} ${clause};`)
    .join("\n");
}
