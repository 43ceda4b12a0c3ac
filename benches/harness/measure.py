"""Runs one contestant once."""

import hashlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

JOBS = Path(__file__).parent.parent / "jobs"


def cache(directory: Path) -> None:
    """Reads its files into the page cache, which making a large input, or a long run of a peer, can push them out of."""
    buffer = bytearray(1 << 20)
    for path in directory.rglob("*"):
        if path.is_file():
            with path.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass


@dataclass
class Result:
    seconds: float
    megabytes: float
    digest: str
    """Of the output's files, joined in name order."""
    records: int = 0
    """How many the host read."""


@dataclass
class Bench:
    host: Path
    directory: Path
    scale: float
    seed: int
    runs: int

    def input(self, name: str) -> Path:
        """Made once, in a process of its own, so that its memory counts towards nobody's peak."""
        made = self.directory / f"{name}-{self.scale}-{self.seed}"
        if not made.exists():
            self.directory.mkdir(parents=True, exist_ok=True)
            partial = tempfile.mkdtemp(dir=self.directory)
            command = [sys.executable, "-m", "harness.data", name, partial, str(self.scale), str(self.seed)]
            subprocess.run(command, check=True)
            Path(partial).rename(made)
        return made

    def run_host(self, job: str, source: Path, *flags: str) -> Result:
        """Timed as a whole process."""
        where = ["-D", f"in={source}", "-D", f"out={self.directory / 'out'}"]
        command = [str(self.host), "run", str(JOBS / f"{job}.toml"), "--json", *where, *flags]
        result, printed = self._run(command, source)
        result.records = json.loads(printed)["input"]["records_read"]
        return result

    def run_peer(self, peer: str, case: str, source: Path) -> Result:
        command = [sys.executable, "-m", "harness.peers", peer, case, str(source), str(self.directory / "out")]
        result, printed = self._run(command, source)
        result.seconds = float(printed.split()[-1])
        return result

    def in_turn(self, contestants: Sequence[Callable[[], Result]]) -> list[Result]:
        """Each one's median time and highest peak, from rounds in which they take turns."""
        rounds = [[run() for run in contestants] for _ in range(self.runs)]
        results = []
        for runs in zip(*rounds, strict=True):
            digest = runs[0].digest if len({run.digest for run in runs}) == 1 else "varies"
            seconds = statistics.median(run.seconds for run in runs)
            results.append(Result(seconds, max(run.megabytes for run in runs), digest, runs[0].records))
        return results

    def _run(self, command: list[str], source: Path) -> tuple[Result, str]:
        out = self.directory / "out"
        shutil.rmtree(out, ignore_errors=True)
        os.sync()
        cache(source)
        with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as complaints:
            began = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=printed, stderr=complaints).pid, 0)
            seconds = time.perf_counter() - began
            printed.seek(0)
            complaints.seek(0)
            if status != 0:
                sys.exit(f"{' '.join(command)} failed:\n{complaints.read()}")
            digest = hashlib.sha1()
            for part in sorted(path for path in out.rglob("[!_]*") if path.is_file()):
                with part.open("rb") as file:
                    hashlib.file_digest(file, lambda: digest)
            return Result(seconds, usage.ru_maxrss / 1024, digest.hexdigest()), printed.read()
