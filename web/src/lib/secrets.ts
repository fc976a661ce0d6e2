import { tokenize, unquote, type Token } from "./tokens";

export const MASK = "***";

const SECRET_NAME =
  /(^|[_.-])(pass|pwd|auth|authorization|sig|headers)$|(passw(or)?d|secret|token|credentials?|signature|(api|access|secret)[_-]?key)$/i;

function maskParameters(url: string): string {
  return url.replace(/([?&;])([\w.-]{1,64})=[^&;\s'"]*/g, (all, mark: string, name: string) =>
    SECRET_NAME.test(name) || name === "key" ? `${mark}${name}=${MASK}` : all,
  );
}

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
    return maskParameters(rest.replace(/\*{4,}/g, MASK));
  };
  return text.replace(/(?<=:\/\/)(?:(?!:\/\/).)*/g, maskOne);
}

/** Hides what is between the colon at `colon` and the last @, if there is one after it. */
function maskFrom(text: string, colon: number): string {
  const at = text.lastIndexOf("@");
  return colon > 0 && colon < at ? text.slice(0, colon + 1) + MASK + text.slice(at) : text;
}

/** For a text that may be one address as a person typed it: its scheme left out or mistyped. */
export function maskAddress(text: string): string {
  if (/^\s*['"]?[a-z][\w+.-]*:\/\//i.test(text)) return maskUrls(text);
  const colon = /^\s*['"]?\s*[^\s:]+(?=:\S)/.exec(text)?.[0].length ?? -1;
  return maskUrls(maskParameters(maskFrom(text, colon)));
}

/** Finds logins in comments and sentences, and those whose quotes are missing or broken. */
function maskLoginWords(sql: string): string {
  return sql.replace(/(?:(?!['"][,;)\]|])\S)+/g, (word) =>
    maskFrom(word, word.search(/(?<=\w):(?![:=]|\/\/)/)),
  );
}

/** SQL that is fit to keep: with no token, and no password in an address, an option or a column. */
export function maskSql(sql: string): string {
  const tokens = tokenize(sql);
  const code = tokens.filter(({ kind }) => kind !== "space" && kind !== "comment");
  const isSecretName = (token?: Token) =>
    (token?.kind === "word" || token?.kind === "name") && SECRET_NAME.test(unquote(token.text));
  const hidden = new Set<Token>();
  for (const [index, token] of code.entries()) {
    if (!isSecretName(token)) continue;
    const [value, word] = [code[index - 2], code[index - 1]];
    if (value && word?.text.toLowerCase() === "as") hidden.add(value);
    for (const part of valueAfter(code, index)) hidden.add(part);
  }
  const masked = tokens.map((token) => {
    const { kind, text } = token;
    if (hidden.has(token) && (kind === "string" || kind === "number")) return `'${MASK}'`;
    // DEPLOY has whole statements between dollar quotes.
    const [, quote, inside] = (kind === "string" && /^(\$\w*\$)([^]*?)\1?$/.exec(text)) || [];
    if (!quote || !inside) return kind === "string" ? maskAddress(text) : maskUrls(text);
    return quote + maskSql(inside) + text.slice(quote.length + inside.length);
  });
  return maskLoginWords(masked.join("")).replace(/\bslt_[0-9a-f]{8,}/g, MASK);
}

/** What follows a name, past its = or :=; one token, or a whole list. */
function valueAfter(code: Token[], name: number): Token[] {
  let start = name + 1;
  while (/^[:=>]$/.test(code[start]?.text ?? "")) start++;
  let end = start;
  for (let depth = 0; end < code.length && (end === start || depth > 0); end++) {
    const text = code[end]?.text ?? "";
    depth += Number(/^[[{]$/.test(text)) - Number(/^[\]}]$/.test(text));
  }
  return code.slice(start, end);
}
