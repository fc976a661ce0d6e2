export interface Token {
  kind: "space" | "comment" | "string" | "name" | "number" | "word" | "symbol";
  text: string;
}

// What is left open runs to the end of the text.
const PATTERNS: [Token["kind"], RegExp][] = [
  ["space", /\s+/],
  ["comment", /--.*|\/\*[^]*?(?:\*\/|$)/],
  [
    "string",
    /[eE]'(?:[^'\\]|\\[^]|'')*'?|'[^']*(?:''[^']*)*'?|\$(?<tag>\w*)\$[^]*?(?:\$\k<tag>\$|$)/,
  ],
  ["name", /"[^"]*(?:""[^"]*)*"?/],
  ["number", /\d+(?:\.\d+)?/],
  ["word", /[\w\u0080-\uffff]+/],
  ["symbol", /[^]/],
];
const ANY = new RegExp(
  PATTERNS.map(([kind, { source }]) => `(?<${kind}>${source})`).join("|"),
  "g",
);

/** Cuts SQL into pieces which, joined, are that text again. */
export function tokenize(sql: string): Token[] {
  return Array.from(sql.matchAll(ANY), (match) => ({
    kind: PATTERNS.find(([kind]) => match.groups?.[kind] !== undefined)?.[0] ?? "symbol",
    text: match[0],
  }));
}

/** The text that a plain string or a name stands for. */
export function unquote(text: string): string {
  const quote = text.charAt(0);
  if (quote !== "'" && quote !== '"') return text;
  return text.slice(1, -1).replaceAll(quote + quote, quote);
}
