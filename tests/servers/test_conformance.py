"""The conformance cases, if they are beside the checkout, with their files on each store and their tasks on Spark."""

import os
import shlex
import subprocess
import sys

import pytest
from jobs import ROOT

RUNNER = ROOT.parent / "shared/conformance/run"
# Each takes from half a second to several, so these stand for the rest unless ALL_CASES is set.
SAMPLE = ["dir-record-per-directory", "multi-three-tables", "reduce-range-total-order", "error-truncated-gzip"]
MORE_FOR_STORES = ["dir-", "error-", "output-name-by-key", "seq-split", "text-split", "text-n-line", "codec-gzip"]


@pytest.mark.skipif(not RUNNER.exists(), reason="the conformance cases are not beside the checkout")
@pytest.mark.parametrize("where", ["hdfs", "s3", "spark"])
def test_the_cases_give_the_same_bytes(tmp_path, where):
    stand_in = tmp_path / "host"
    stand_in.write_text(
        f'#!/bin/sh\nexec {shlex.join([sys.executable, f"{ROOT}/tests/servers/elsewhere.py", where])} "$@"\n'
    )
    stand_in.chmod(0o755)
    cases = [] if "ALL_CASES" in os.environ else SAMPLE + ([] if where == "spark" else MORE_FOR_STORES)
    ran = subprocess.run([RUNNER, stand_in, *cases], capture_output=True, text=True, check=False)
    print(ran.stdout)
    assert ran.returncode == 0
