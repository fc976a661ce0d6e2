import { asApiError } from "../api/client";
import { identifier, select } from "../api/sql";

export interface Table {
  /** As it is written in SQL. */
  name: string;
  columns: { name: string; type: string }[];
}

export interface LibraryMacro {
  name: string;
  usage: string;
  description: string;
}

export interface Vocabulary {
  library: LibraryMacro[];
  functions: string[];
  keywords: Set<string>;
}

/** Quotes a name only where it must be. */
export function asWritten(name: string, { keywords }: Vocabulary): string {
  return /^[a-z_]\w*$/i.test(name) && !keywords.has(name.toLowerCase()) ? name : identifier(name);
}

let vocabulary: Vocabulary | undefined;

/** Only an admin may list functions or columns while one of them holds a credential. */
export function noneIfDenied(thrown: unknown): never[] {
  if (asApiError(thrown).code !== "denied") throw thrown;
  return [];
}

export async function loadVocabulary(signal: AbortSignal): Promise<Vocabulary> {
  const names = async (sql: string) =>
    (await select<{ name: string }>(sql, { signal }).catch(noneIfDenied)).map(({ name }) => name);
  vocabulary ??= {
    library: await select("SHOW LIBRARY", { signal }),
    functions: await names(
      `SELECT DISTINCT function_name AS name FROM duckdb_functions()
       WHERE regexp_full_match(function_name, '[A-Za-z]\\w+') AND function_type <> 'pragma'
         AND NOT regexp_matches(function_name, '^(sightline|icu|pg)_')`,
    ),
    keywords: new Set(
      await names(
        "SELECT keyword_name AS name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'",
      ),
    ),
  };
  return vocabulary;
}

export async function loadTables(words: Vocabulary, signal: AbortSignal): Promise<Table[]> {
  const rows = await select<{ schema: string; relation: string; name: string; type: string }>(
    `SELECT schema_name AS schema, table_name AS relation, column_name AS name, data_type AS type
     FROM duckdb_columns()
     WHERE NOT internal AND database_name = current_database() AND schema_name <> 'sightline_store'
       AND (schema_name, table_name) <> ('sightline', 'format')
     ORDER BY schema_name, table_name, column_index`,
    { signal },
  ).catch(noneIfDenied);
  const tables = new Map<string, Table>();
  for (const { schema, relation, name, type } of rows) {
    const parts = schema === "main" ? [relation] : [schema, relation];
    const full = parts.map((part) => asWritten(part, words)).join(".");
    const table = tables.get(full) ?? { name: full, columns: [] };
    table.columns.push({ name: asWritten(name, words), type });
    tables.set(full, table);
  }
  return [...tables.values()];
}
