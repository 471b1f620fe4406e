"""Long tables, through Arrow, so that no Python runs for each cell."""

import csv
import io
from array import array
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from tooltriage.core.table import Column
from tooltriage.readers import limits
from tooltriage.readers.grid import Grid, Row
from tooltriage.readers.options import ReadOptions

_MANY_VALUES = 2000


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


def columns(grid: Grid, header: Row, ends: list[Row], options: ReadOptions) -> list[Column] | None:
    """Those of a long file's body. None if its rows differ in length, are blank or repeat the header."""
    import pyarrow.csv
    from pyarrow import compute

    assert grid.middle and grid.separator
    (first, middle), width = grid.middle, header.written
    head, tail, names = io.StringIO(), io.StringIO(), list(map(str, range(width)))
    for row in ends:
        csv.writer(head if row.number < first else tail, delimiter=grid.separator).writerow(row.padded(width))
    settings = (
        pyarrow.csv.ReadOptions(column_names=names),
        pyarrow.csv.ParseOptions(delimiter=grid.separator, newlines_in_values='"' in middle),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, "string"), check_utf8=False),
    )
    try:
        parts = (
            pyarrow.py_buffer(each.encode()) for each in (head.getvalue(), middle, tail.getvalue()) if each
        )
        table = pyarrow.concat_tables(pyarrow.csv.read_csv(each, *settings) for each in parts)
    except ValueError:
        return None
    limits.check_shape(grid.name, table.num_rows, width)
    trimmed = list(map(compute.utf8_trim_whitespace, table))
    found = [column(_as_numbers(each, options)) for each in trimmed]
    for odd in ([""] * width, header.padded(width)):
        may_be = all(each.codes and cell in each.distinct for each, cell in zip(found, odd, strict=False))
        if may_be and compute.any(reduce(compute.and_, map(compute.equal, trimmed, odd))).as_py():
            return None
    return found


def _as_numbers(cells: Any, options: ReadOptions) -> Any:
    """Few values are as quickly read in the usual way, which alone can judge 1.200, 3.10 and 007."""
    from pyarrow import compute

    sample = set(cells[: 2 * _MANY_VALUES].to_pylist())
    places = {len(each.partition(".")[2]) for each in sample}
    if len(sample) > _MANY_VALUES and (places == {0} or (places - {0, 3} and options.decimal != "comma")):
        with suppress(ValueError):
            numbers = cells.cast("int64" if places == {0} else "float64")
            if (compute.max(numbers.filter(compute.starts_with(cells, "0"))).as_py() or 0) < 1:
                return numbers
    return cells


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
    found = array(typecode)
    found.frombytes(memoryview(cells.buffers()[1] or b"").cast("B")[: len(cells) * found.itemsize])
    return found
