import { tokenize, unquote } from "./tokens";

export const MASK = "***";

const SECRET_NAME = /pass|pwd|secret|token|auth|credential|signature|headers|(^|_|api)key$/i;

/**
 * Hides the password in each URL of `text`, and query parameters that look like one. A password may
 * hold any character, so it is taken to run to the last @ before the next URL or line.
 */
export function maskUrls(text: string): string {
  if (!text.includes("://")) return text;
  const maskOne = (url: string) => {
    const colon = url.indexOf(":");
    const at = url.lastIndexOf("@");
    const hasPassword = colon >= 0 && colon < at && !/[/\s]/.test(url.slice(0, colon));
    const rest = hasPassword ? url.slice(0, colon + 1) + MASK + url.slice(at) : url;
    return rest
      .replace(/\*{4,}/g, MASK)
      .replace(/([?&;])([\w.-]{1,64})=[^&;\s'"]*/g, (all, mark: string, name: string) =>
        SECRET_NAME.test(name) ? `${mark}${name}=${MASK}` : all,
      );
  };
  return text.replace(/(?<=:\/\/)(?:(?!:\/\/).)*/g, maskOne);
}

/** SQL that is fit to keep: with no password in a URL, an option or a secret. */
export function maskSql(sql: string): string {
  let secret = false;
  let depth = 0;
  const masked = tokenize(sql).map(({ kind, text }) => {
    if (kind === "word" || kind === "name") {
      secret = depth > 0 || SECRET_NAME.test(unquote(text));
    } else if (kind === "string" || kind === "number") {
      const hide = secret;
      secret = depth > 0;
      if (hide) return `'${MASK}'`;
    } else if (secret && kind === "symbol") {
      if ("[{".includes(text)) depth++;
      if ("]}".includes(text) && depth > 0) depth--;
      secret = depth > 0 || ":=>".includes(text);
    }
    return maskUrls(text);
  });
  return masked.join("");
}
