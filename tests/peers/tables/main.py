"""Runs every `check_` function of the Parquet and Avro modules. The argument is the directory of public files."""

import sys
import traceback
from pathlib import Path

import avro_checks
import parquet_checks

results = []
for module in [parquet_checks, avro_checks]:
    module.PUBLIC = Path(sys.argv[1]).resolve()
    for name, check in vars(module).items():
        if name.startswith("check_"):
            try:
                check()
                results.append(True)
            except Exception:  # noqa: BLE001 - any failure is reported, and the other checks still run
                print(f"FAILED {module.__name__}.{name}\n{traceback.format_exc()}")
                results.append(False)
print(f"{sum(results)} passed, {results.count(False)} failed")
sys.exit(not all(results))
