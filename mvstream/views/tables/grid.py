"""A file's cells, as DuckDB splits them."""

import csv
import re
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO, Any

import duckdb

from mvstream.errors import BadInputError
from mvstream.numerics.blocks import current_threads
from mvstream.views.source import Source

HEAD_ROWS = 500
LONGEST_LINE = 16_000_000
Row = list[str]


@dataclass(frozen=True)
class Grid:
    """`relation` is SQL for the cells, in columns c0, c1, …"""

    name: str
    database: duckdb.DuckDBPyConnection
    relation: str
    head: list[Row]
    """The first rows as trimmed text, with "" for an empty cell."""
    names: Row | None = None
    """Those of a format that stores names and types apart from the cells."""
    above: tuple[Row, ...] = ()
    """The lines before the first that has as many fields as the rest."""

    def column(self, query: str) -> Any:
        """The one column that a query on the table `cells` gives."""
        result = self.database.execute(f"WITH cells AS (FROM {self.relation}) {query}")
        return next(iter(result.fetchnumpy().values()))


def parquet_grid(source: Source, cleanup: ExitStack) -> Grid:
    database, file = _connect(cleanup), f"read_parquet('{_path(source.file)}')"
    names = database.sql(f"FROM {file}").columns
    relation = f"{file} AS t({', '.join(f'c{at}' for at in range(len(names)))})"
    return Grid(source.name, database, relation, _head(database, relation, len(names)), names)


def text_grid(source: Source, cleanup: ExitStack, gzipped: bool) -> Grid:
    database = _connect(cleanup)
    file = f"'{_path(source.file)}', compression='{'gzip' if gzipped else 'none'}'"
    width = 1
    with suppress(duckdb.InvalidInputException):  # as when quoted fields are parted by spaces
        delimiter, skip, width = _dialect(database, file)
    if width == 1:
        spool = cleanup.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        file = _tabbed(database, file, spool.name)
        delimiter, skip, width = _dialect(database, file)
    columns = {f"c{at}": "VARCHAR" for at in range(width)}
    relation = (
        f"read_csv({file}, auto_detect=false, header=false, delim='{delimiter}', quote='\"', "
        f"escape='\"', skip={skip}, columns={columns}, max_line_size={LONGEST_LINE})"
    )
    lines = database.execute(f"FROM {_lines(file)} LIMIT {skip}").fetchall() if skip else []
    rows = csv.reader((line for (line,) in lines if line), delimiter=delimiter)
    above = tuple([cell.strip() for cell in row] for row in rows)
    return Grid(source.name, database, relation, _head(database, relation, width), above=above)


def explained(name: str, error: duckdb.Error) -> BadInputError:
    """DuckDB's page of advice as one line."""
    text = str(error)
    line = f"line {found[1]}" if (found := re.search(r"Error on Line: (\d+)", text)) else "it"
    if "Invalid unicode" in text or "not utf-8" in text:
        cause = "is not UTF-8 text, nor a format that is known; save a table as UTF-8"
    elif found := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", text):
        cause = f"{line} has {found[2]} fields, not {found[1]}; give every row the same number"
    elif "CSV" in text or "sniff" in text:
        cause = (
            f"{line} cannot be read as a table; check for a file cut short, an unclosed quote or "
            "a wrong encoding, and save it again as UTF-8 CSV"
        )
    else:
        cause = f"cannot be read ({text.splitlines()[0]}); write it again"
    return BadInputError(f"{name}: {cause}")


def _connect(cleanup: ExitStack) -> duckdb.DuckDBPyConnection:
    config: dict[str, Any] = {
        "threads": current_threads(),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": "",
    }
    database = cleanup.enter_context(duckdb.connect(config=config))
    database.execute("SET enable_progress_bar = false")
    database.execute("PRAGMA disable_optimizer")  # these are plain scans, which it only slows
    return database


def _path(file: IO[bytes]) -> str:
    """DuckDB would take a file's own name for a glob or a URL."""
    return f"/dev/fd/{file.fileno()}"


def _dialect(database: duckdb.DuckDBPyConnection, file: str) -> tuple[str, int, int]:
    [(delimiter, skip, width)] = database.execute(
        f"SELECT Delimiter, SkipRows, len(Columns) FROM sniff_csv({file}, header=false, "
        f"quote='\"', escape='\"', comment='', all_varchar=true, sample_size=2048, "
        f"max_line_size={LONGEST_LINE})"
    ).fetchall()
    return delimiter, skip, width


def _lines(file: str) -> str:
    return (
        f"read_csv({file}, auto_detect=false, header=false, delim='\x1f', quote='', escape='', "
        f"columns={{'line': 'VARCHAR'}}, strict_mode=false, max_line_size={LONGEST_LINE})"
    )


def _tabbed(database: duckdb.DuckDBPyConnection, file: str, target: str) -> str:
    """A copy with tabs for the runs of spaces between fields, which DuckDB does not split on."""
    fields = r"""regexp_extract_all(ltrim(line, '# '), '"[^"]*"|\S+')"""
    line = f"if(regexp_matches(line, '[,;|]'), line, array_to_string({fields}, '\t'))"
    target = target.replace("'", "''")
    database.execute(
        f"COPY (SELECT {line} FROM {_lines(file)} WHERE regexp_matches(line, '\\S')) "
        f"TO '{target}' (FORMAT csv, HEADER false, DELIMITER '\x1f', QUOTE '', USE_TMP_FILE false)"
    )
    return f"'{target}'"


def _head(database: duckdb.DuckDBPyConnection, relation: str, width: int) -> list[Row]:
    count = max(20, min(HEAD_ROWS, 40_000 // width))
    rows = database.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {relation} LIMIT {count}").fetchall()
    return [[(cell or "").strip() for cell in row] for row in rows]
