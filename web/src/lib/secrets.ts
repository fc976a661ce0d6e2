import { tokenize, unquote, type Token } from "./tokens";

export const MASK = "***";

const SECRET_NAME =
  /(^|[_.-])(pass|pwd|auth|authorization|sig|headers)$|(passw(or)?d|secret|token|credentials?|signature|(api|access|secret)[_-]?key)$/i;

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
        SECRET_NAME.test(name) || name === "key" ? `${mark}${name}=${MASK}` : all,
      );
  };
  return text.replace(/(?<=:\/\/)(?:(?!:\/\/).)*/g, maskOne);
}

/** SQL that is fit to keep: with no password in a URL, an option or a column of that name. */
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
    if (!quote || !inside) return maskUrls(text);
    return quote + maskSql(inside) + text.slice(quote.length + inside.length);
  });
  return masked.join("");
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
