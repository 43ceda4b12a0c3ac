"""Stands in for the binary in a conformance case, and runs it on a store or on Spark: `elsewhere.py WHERE run job.toml`."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from jobs import HOST, ON_SPARK
from stores import S3, Hdfs, Local

where, *arguments = sys.argv[1:]
store, here = S3() if where == "s3" else Hdfs(), Local(".")
store.write(here.tree())


def moved(line):
    return re.sub(r'"([^"]*)"', lambda path: f'"{store.url(path[1])}"', line[0])


Path("job.toml").write_text(re.sub(r"(?m)^path = .*", moved, Path("job.toml").read_text()))
status = subprocess.run([HOST, *arguments, *(ON_SPARK if where == "spark" else ())], check=False).returncode
shutil.rmtree("out", ignore_errors=True)
here.write({f"out/{name}": data for name, data in store.tree("out").items()})
sys.exit(101 if store.list_leftovers() else status)
