import { identifier, literal } from "../api/sql";
import { MASK, maskUrls } from "../lib/secrets";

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

function isFile(url: string): boolean {
  return !/^[a-z][\w+.-]*:\/\/|^\/dev\//i.test(url) && /\.\w{2,4}$/.test(url);
}

/** The statement that adds a camera; `toShow` leaves its password out. */
export function createCameraSql(name: string, form: CameraForm, toShow: boolean): string {
  const url = form.url.trim();
  const text = (value: string) => value && literal(value);
  const number = (value: string) => value.trim() && String(Number(value));
  const tags = form.tags.split(",").flatMap((tag) => text(tag.trim()) || []);
  const options = Object.entries({
    title: text(form.title.trim()),
    loop: isFile(url) && "true",
    user: text(form.user),
    password: text(toShow && form.password ? MASK : form.password),
    tags: tags.length > 0 && `[${tags.join(", ")}]`,
    latitude: number(form.latitude),
    longitude: number(form.longitude),
    retention: text(form.retention),
    record: text(form.record.trim()),
    record_retention: form.record.trim() && text(form.recordRetention),
  }).flatMap(([option, value]) => (value ? `${option} = ${value}` : []));
  const from = literal(toShow ? maskUrls(url) : url);
  const settings = options.length > 0 ? `\nWITH (${options.join(", ")})` : "";
  return `CREATE SOURCE ${identifier(name)} FROM ${from}${settings};`;
}
