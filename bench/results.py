"""What a part of the benchmark found, and its Markdown."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from measure import BenchError

BEGIN_MARKER = "<!-- results: begin -->"
END_MARKER = "<!-- results: end -->"


@dataclass(frozen=True)
class Verdict:
    work: str
    target: str
    measured: str
    met: bool


@dataclass(frozen=True)
class Table:
    """Rows are keyed by column name. Floats keep every digit here, for the JSON."""

    title: str
    rows: list[dict[str, Any]]


@dataclass(frozen=True)
class Findings:
    tables: list[Table]
    verdicts: list[Verdict] = field(default_factory=list)


def to_json(parts: Mapping[str, Findings], setup: str) -> str:
    record = {"setup": setup, "parts": {name: asdict(part) for name, part in parts.items()}}
    return json.dumps(record, indent=2) + "\n"


def from_json(text: str) -> dict[str, Findings]:
    return {
        name: Findings(
            [Table(**table) for table in part["tables"]],
            [Verdict(**verdict) for verdict in part["verdicts"]],
        )
        for name, part in json.loads(text)["parts"].items()
    }


def _cell(column: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.2f}" if column.endswith("CPU s") else f"{value:.1f}"
    return str(value).replace("|", "\\|")


def markdown_table(rows: Sequence[dict[str, Any]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[_cell(column, row.get(column, "")) for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def verdict_table(verdicts: Sequence[Verdict]) -> str:
    return markdown_table(
        [
            {
                "Work": verdict.work,
                "Target": verdict.target,
                "Measured": verdict.measured,
                "Result": "met" if verdict.met else "**missed**",
            }
            for verdict in verdicts
        ]
    )


def markdown(parts: Sequence[Findings], setup: str, picture: str | None) -> str:
    verdicts = [verdict for part in parts for verdict in part.verdicts]
    blocks = [verdict_table(verdicts)] if verdicts else []
    blocks.append(setup)
    if picture:
        blocks.append(f"![HOTA and IDF1 against CPU seconds on PETS09-S2L1]({picture})")
    for part in parts:
        for table in part.tables:
            blocks += [f"### {table.title}", markdown_table(table.rows)]
    return "\n\n".join(blocks)


def with_results(page: str, results: str) -> str:
    """`page`, with `results` in place of what was between the markers."""
    before, _, rest = page.partition(BEGIN_MARKER)
    _, end, after = rest.partition(END_MARKER)
    if not end:
        raise BenchError(f"the page has no {BEGIN_MARKER} followed by {END_MARKER}")
    return f"{before}{BEGIN_MARKER}\n\n{results}\n\n{END_MARKER}{after}"
