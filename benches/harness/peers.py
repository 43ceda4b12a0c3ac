"""The same jobs in the peers: `python -m harness.peers PEER CASE IN OUT` prints the seconds of the job alone.

As the host syncs its output, so must they. Starting Python and importing them is not counted.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import polars as pl

PUNCTUATION = r"[[:punct:]]"
PATTERN = r"zz[a-z]+q"
TSV = "delimiter '\t', header false, quote ''"
ORDER_TYPES = {"id": pl.Int64, "day": pl.Date, "customer": pl.Int64, "quantity": pl.Int64, "price": pl.Float64}


def tsv(files: str, columns: str, longest: int = 2_000_000) -> str:
    types = dict(column.split() for column in columns.split(","))
    plain = "delim='\t', header=false, quote='', escape='', auto_detect=false"
    return f"read_csv('{files}', columns={types}, {plain}, max_line_size={longest})"


def counted_words(files: str) -> str:
    """Splitting at punctuation after counting runs the pattern once for each distinct token."""
    tokens = f"select unnest(line.split(' ')) as token from {tsv(files, 'line text')}"
    words = f"select unnest(token.lower().regexp_split_to_array('{PUNCTUATION}')) as word, n"
    counted = f"select token, count() as n from ({tokens}) group by token"
    return f"select word, sum(n) from ({words} from ({counted})) where word != '' group by word order by word"


def sql(case: str, source: str) -> tuple[str, str]:
    """The query, and the options to write its result with."""
    files = f"{source}/*"
    ordered = f"select * from {tsv(files, 'k text, v text')} order by k"
    numbered = tsv(files, "id bigint, word text, url text")
    gaps = "select who, at_time - lag(at_time) over (partition by who order by at_time) as gap"
    hits = f"select unnest(line.regexp_extract_all('{PATTERN}')) as hit from {tsv(files, 'line text')}"
    by_product = "select product, count() from {} group by product order by product"
    queries = {
        "wordcount": counted_words(files),
        "small-files": counted_words(f"{files}/*"),
        "one-gz": counted_words(files),
        "distinct": f"select word, count() from {tsv(files, 'word text')} group by word order by word",
        "join": f"""select url, rank, class, meta from {tsv(f"{source}/rank.txt", "url text, rank bigint")}
            join {tsv(f"{source}/class.txt", "url text, class text")} as classes using (url)
            join {tsv(f"{source}/meta.txt", "url text, meta bigint")} as metas using (url)
            where class != 'spam' order by url""",
        "visits": f"""select who, count() filter (where gap > 1800) + 1, count()
            from ({gaps} from {tsv(files, "who text, at_time bigint, url text")}) group by who order by who""",
        "dirs": f"""select filename.parse_path()[-2] as topic,
            string_agg(content.replace(chr(13) || chr(10), ' '), '' order by filename)
            from read_text('{files}/*') group by topic order by topic""",
        "integer-keys": f"select id, url from {numbered} order by id",
        "tuple-keys": f"select word, id, url from {numbered} order by word, id",
        "one-key": f"select k, count() from {tsv(files, 'k text, v text')} group by k",
        "one-key-combined": f"select k, sum(v) from {tsv(files, 'k text, v bigint')} group by k",
        "huge-records": f"select * from {tsv(files, 'k text, v text', 110_000_000)} order by k",
        "named-files": f"select * from {tsv(files, 'k text, v text')}",
        "grep": f"select hit, count() from ({hits}) group by hit order by hit",
        "csv-count": by_product.format(f"read_csv('{files}')"),
        "jsonl-count": by_product.format(f"read_ndjson('{files}')"),
        "parquet-count": by_product.format(f"read_parquet('{files}')"),
        "csv-to-parquet": f"select * from read_csv('{files}')",
    }
    options = {
        "gzip-out": f"{TSV}, compression gzip",
        "zstd-out": f"{TSV}, compression zstd",
        "named-files": f"{TSV}, partition_by k, write_partition_columns true",
        "csv-to-parquet": "format parquet, compression snappy",
    }
    return queries.get(case, ordered), options.get(case, TSV)


def run_duckdb(case: str, source: str, out: str) -> None:
    query, options = sql(case, source)
    duckdb.execute(f"set enable_progress_bar = false; copy ({query}) to '{out}' ({options})")


def run_polars(case: str, source: str, out: str) -> None:
    def lines(files: str, **schema: type[pl.DataType]) -> pl.LazyFrame:
        return pl.scan_csv(f"{source}/{files}", has_header=False, separator="\t", quote_char=None, schema=schema)

    def words() -> pl.LazyFrame:
        tokens = lines("*", word=pl.String).select(pl.all().str.split(" ").explode()).group_by("word").len()
        parted = pl.col("word").str.to_lowercase().str.replace_all(PUNCTUATION, " ").str.split(" ")
        return tokens.with_columns(parted).explode("word").remove(word="").group_by("word").sum().sort("word")

    def joined() -> pl.LazyFrame:
        kept = lines("class.txt", url=pl.String, label=pl.String).remove(label="spam")
        ranked = lines("rank.txt", url=pl.String, rank=pl.Int64).join(kept, "url")
        return ranked.join(lines("meta.txt", url=pl.String, meta=pl.Int64), "url").sort("url")

    def visits() -> pl.LazyFrame:
        count = (pl.col("time").sort().diff() > 1800).sum() + 1
        return lines("*", who=pl.String, time=pl.Int64, url=pl.String).group_by("who").agg(count, pl.len()).sort("who")

    if case == "csv-to-parquet":
        pl.scan_csv(f"{source}/*", schema_overrides=ORDER_TYPES).sink_parquet(out, compression="snappy")
        return
    scans: dict[str, Callable[[str], pl.LazyFrame]] = {
        "csv-count": pl.scan_csv,
        "jsonl-count": pl.scan_ndjson,
        "parquet-count": pl.scan_parquet,
    }
    queries: dict[str, Callable[[], pl.LazyFrame]] = {
        "wordcount": words,
        "sort": lambda: lines("*", k=pl.String, v=pl.String).sort("k"),
        "join": joined,
        "visits": visits,
    }
    scan = scans.get(case)
    table = scan(f"{source}/*").group_by("product").len().sort("product") if scan else queries[case]()
    table.sink_csv(out, include_header=False, separator="\t", quote_style="never")


def run_sort(_case: str, source: str, out: str) -> None:
    subprocess.run(
        ["env", "LC_ALL=C", "sort", "--buffer-size=4G", f"--output={out}", *Path(source).iterdir()], check=True
    )


def run_ripgrep(_case: str, source: str, out: str) -> None:
    pipe = """rg --only-matching --no-filename "$0" "$1" | LC_ALL=C sort | uniq -c | awk '{print $2 "\t" $1}' >"$2" """
    subprocess.run(["bash", "-o", "pipefail", "-c", pipe, PATTERN, source, out], check=True)


PEERS = {"DuckDB": run_duckdb, "Polars": run_polars, "GNU sort": run_sort, "ripgrep": run_ripgrep}

if __name__ == "__main__":
    peer, name, directory, target = sys.argv[1:]
    Path(target).mkdir()
    began = time.perf_counter()
    PEERS[peer](name, directory, f"{target}/part")
    os.sync()
    print(time.perf_counter() - began)
