"""Long tables, through Arrow, so that no Python runs for each cell."""

import csv
import io
from array import array
from functools import reduce
from pathlib import Path
from typing import Any

from tooltriage.core.table import Column
from tooltriage.readers import limits
from tooltriage.readers.grid import Grid, Row
from tooltriage.readers.options import ReadOptions

_MANY_VALUES = 2000
_PLAIN = r"^-?(0|[1-9]\d{0,14})(\.\d+)?$"


def read_parquet(data: bytes, path: str | Path) -> Any:
    with limits.parsing("pyarrow", path, "a Parquet file"):
        from pyarrow import Table, parquet

        file = parquet.ParquetFile(io.BytesIO(data))
        shape, batches, size = file.metadata, [], 0
        limits.check_shape(path, shape.num_rows, shape.num_columns)
        declared = sum(shape.row_group(at).total_byte_size for at in range(shape.num_row_groups))
        limits.check_bytes(path, declared, limits.FILE_BYTES, "unpacks to")
        # In small batches, since one long text that is stored once can fill every row.
        for batch in file.iter_batches(batch_size=512, use_threads=False):
            batches.append(batch)
            limits.check_bytes(path, size := size + batch.nbytes, limits.FILE_BYTES, "unpacks to")
        (table := Table.from_batches(batches, file.schema_arrow)).validate(full=True)
        return table


def columns(grid: Grid, ends: list[Row], width: int, options: ReadOptions) -> list[Column] | None:
    """Those of a long file's body. None if its rows differ in length, or some have nothing but separators."""
    import pyarrow.csv
    from pyarrow import compute

    assert grid.middle and grid.separator
    (first, middle), text = grid.middle, io.StringIO()
    write = csv.writer(text, delimiter=grid.separator).writerows
    write(row.padded(width) for row in ends if row.number < first)
    head, names = text.tell(), list(map(str, range(width)))
    write(row.padded(width) for row in ends if row.number >= first)
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(middle.join([text.getvalue()[:head], text.getvalue()[head:]]).encode()),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=grid.separator, newlines_in_values='"' in middle),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, "string"), check_utf8=False),
        )
    except ValueError:
        return None
    limits.check_shape(grid.name, table.num_rows, width)
    found = []
    for cells in map(compute.utf8_trim_whitespace, table):
        sample = set(cells[: 2 * _MANY_VALUES].to_pylist())
        places = {len(each.partition(".")[2]) for each in sample}
        # Few values are as quickly read in the usual way, which alone can judge 1.200 and 3.10.
        is_clear = len(sample) > _MANY_VALUES and (
            places == {0} or (places - {0, 3} and options.decimal != "comma")
        )
        pattern = _PLAIN if places != {0} else _PLAIN.replace(r"(\.\d+)?", "")
        if is_clear and compute.all(compute.match_substring_regex(cells, pattern)).as_py():
            cells = cells.cast("int64" if places == {0} else "float64")
        found.append(column(cells))
    blank = (
        compute.invert(compute.utf8_length(compute.utf8_trim_whitespace(each)).cast("bool")) for each in table
    )
    may_be_blank = all(each.codes and "" in each.distinct for each in found)
    return None if may_be_blank and compute.any(reduce(compute.and_, blank)).as_py() else found


def column(chunks: Any) -> Column:
    from pyarrow import compute

    cells, typecode = chunks.combine_chunks(), {"int64": "q", "double": "d"}.get(str(chunks.type))
    if typecode and not cells.null_count and compute.all(compute.is_finite(cells)).as_py():
        return Column(_array(typecode, cells))
    if str(cells.type) not in ("string", "large_string", "date32[day]"):
        return Column(cells.to_pylist())
    coded = cells.dictionary_encode(null_encoding="encode")
    return Column(coded.dictionary.to_pylist(), _array("i", coded.indices))


def _array(typecode: str, cells: Any) -> "array[Any]":
    return array(typecode, cells.buffers()[1].to_pybytes() if len(cells) else b"")[: len(cells)]
