# description: Sums up a given CSV or xlsx file as a table, a chart and a spreadsheet

from dataclasses import asdict
from pathlib import Path

from reporting import chart, spreadsheet
from reporting.findings import Findings, Refusal, quote
from reporting.options import Options
from reporting.source import read_source
from reporting.summary import summarize

INPUTS = Path("/tmp/inputs")
SAMPLE = "orders.csv"
CHART = "chart.png"
SPREADSHEET = "report.xlsx"


def find_file(name: str | None) -> Path:
    files = {path.name: path for path in INPUTS.iterdir() if path.is_file()}
    if name in files:
        return files[name]
    given = [path for path in files.values() if path.name != SAMPLE]
    if len(given) == 1:  # whose name the server may have changed
        return given[0]
    if given:
        raise Refusal('Several files were given: name one of them in "file".')
    if name:
        raise Refusal(f"No file named {quote(name)} was given.")
    return files[SAMPLE]


def report(options: Options) -> dict[str, object]:
    findings = Findings()
    path = find_file(options.file)
    source = read_source(path.read_bytes(), options, findings)
    summary = summarize(source.columns, options, findings)
    alt = chart.save(summary, CHART)
    spreadsheet.save(summary, source.columns, findings, SPREADSHEET)
    return {
        "source": {
            "file": path.name,
            "description": source.grid.description,
            "sheet": source.grid.sheet,
            "sheets": source.sheets,
            "headerLine": source.table.header_line,
            "rowCount": len(source.table.rows),
        },
        "columns": [{"name": column.name, "type": column.kind} for column in source.columns],
        "groupBy": summary.group_by,
        "value": summary.value,
        "summary": summary.as_json(),
        "chart": {"name": CHART, "alt": alt},
        "spreadsheet": {"name": SPREADSHEET},
        "ambiguities": [asdict(ambiguity) for ambiguity in findings.ambiguities],
        "notes": findings.notes,
    }


def main(params: object) -> dict[str, object]:
    try:
        return report(Options.from_params(params))
    except Refusal as refusal:
        return {"error": str(refusal)}


main(globals()["params"])
