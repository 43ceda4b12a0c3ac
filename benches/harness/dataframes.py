"""Spark's own jobs: `dataframes.py CASE IN OUT` prints the seconds from when its session has started."""

import os
import sys
import time

from pyspark.sql import SparkSession, functions

case, source, out = sys.argv[1:]
# All of each worker's memory, and few partitions for so few cores.
settings: dict[str, bool | float | int | str | None] = {
    "spark.executor.memory": "4g",
    "spark.sql.shuffle.partitions": 8,
    "spark.ui.enabled": False,
    "spark.ui.showConsoleProgress": False,
}
spark = SparkSession.builder.master(os.environ["SPARK_URL"]).config(map=settings).getOrCreate()
began = time.perf_counter()
if case == "sort":
    table = spark.read.csv(source, schema="key string, value string", sep="\t", quote="").sort("key")
else:
    # Splitting at punctuation after counting runs the pattern once for each distinct token.
    spaced = functions.explode(functions.split("value", " ")).alias("token")
    parted = functions.explode(functions.split(functions.lower("token"), r"\p{Punct}")).alias("word")
    tokens = spark.read.text(source).select(spaced).groupBy("token").count()
    table = tokens.select(parted, "count").filter("word != ''").groupBy("word").sum("count").sort("word")
table.write.csv(out, sep="\t", quote="")
print(time.perf_counter() - began)
