"""Times queries in DuckDB, from a table in memory to Arrow batches, for `lineitem.rs`.

The arguments are a folder of Parquet files, which become the table `lineitem`, and the queries.
It prints the median time of each, in milliseconds.
"""

import statistics
import sys
import time

import duckdb


def main() -> None:
    folder, *queries = sys.argv[1:]
    connection = duckdb.connect()
    connection.read_parquet(f"{folder}/*.parquet").create("lineitem")
    for query in queries:
        times = []
        for _ in range(4):
            start = time.perf_counter()
            result = connection.execute(query).to_arrow_table()
            times.append(1e3 * (time.perf_counter() - start))
            del result
        # The first run warms up.
        print(statistics.median(times[1:]))


if __name__ == "__main__":
    main()
