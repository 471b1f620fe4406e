"""Time and memory to read a table file and sum a column of it in the sandbox."""

import csv
import datetime
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.support import parse_arguments, publish
from tooltriage.readers.tables import read_table
from tooltriage.toolmaker.running import Sandboxes

HEADER = ["order", "day", "region", "code", "units", "price"]
CASES = [(".csv", 100_000), (".csv", 1_000_000), (".parquet", 100_000), (".xlsx", 50_000)]


def rows(count):
    for at in range(count):
        day = datetime.date(2020, 1, 1) + datetime.timedelta(at % 1500)
        yield [at, day, f"Region {at % 40}", f"{at % 9000:05}", at % 17, at * 7919 % 200_000 / 100]


def write(path, count):
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(HEADER)
            writer.writerows([*row[:-1], f"${row[-1]:,.2f}"] for row in rows(count))
    elif path.suffix == ".parquet":
        import pandas

        pandas.DataFrame(rows(count), columns=HEADER).to_parquet(path)
    else:
        import openpyxl

        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [HEADER, *rows(count)]:
            sheet.append(row)
        book.save(path)


def measure(path, count):
    started = time.process_time()
    table = read_table(path)
    figures = {"read_cpu_seconds": round(time.process_time() - started, 2), "read_peak_mb": peak_mb()}
    with Sandboxes().for_table(table) as box:
        box.run("0")
        started, clock = time.process_time(), time.monotonic()
        result = box.run("sum(row['units'] for row in rows)", {"rows": table.records()})
        return figures | {
            "sandbox_host_cpu_seconds": round(time.process_time() - started, 2),
            "sandbox_wall_seconds": round(time.monotonic() - clock, 2),
            "peak_mb": peak_mb(),
            "right": result.value == sum(at % 17 for at in range(count)),
            "error": result.error,
        }


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main():
    parse_arguments(__doc__)
    cases = []
    # A process for each step, since a peak never comes down.
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with fresh, tempfile.TemporaryDirectory() as folder:
        for suffix, count in CASES:
            path = Path(folder, f"table{suffix}")
            fresh.submit(write, path, count).result()
            size = round(path.stat().st_size / 2**20, 1)
            figures = fresh.submit(measure, path, count).result()
            cases.append({"kind": suffix, "rows": count, "file_mb": size, **figures})
    publish("table_scale", {"columns": len(HEADER), "cases": cases})


if __name__ == "__main__":
    main()
