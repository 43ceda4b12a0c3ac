"""Runs the binary under test in a scratch directory."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

SCRATCH = tempfile.TemporaryDirectory()


def fresh(name=""):
    """A path in a new directory."""
    return Path(tempfile.mkdtemp(dir=SCRATCH.name)) / name


def attempt(path, reader, writer='"text"', source="", rest="", flags=()):
    """Runs a job with more lines for its input and after its output. Returns its output directory and how it ended."""
    job = fresh("job.toml")
    job.write_text(
        f"[[input]]\npath = {json.dumps(str(path))}\nformat = {reader}\n{source}\n"
        f'[output]\npath = "out"\nformat = {writer}\n{rest}\n'
    )
    command = [os.environ["HOST"], "run", job, *flags]
    ran = subprocess.run(command, check=False, capture_output=True, text=True, errors="replace")
    return job.parent / "out", ran


def run(*args, **kwargs):
    """The files that a job writes, in order."""
    out, ran = attempt(*args, **kwargs)
    assert ran.returncode == 0, ran.stderr
    return sorted(path for path in out.rglob("*") if path.is_file() and path.name != "_SUCCESS")


def lines(*args, **kwargs):
    """The lines that a job writes as text."""
    return "".join(path.read_text() for path in run(*args, **kwargs)).splitlines()


def same(ours, theirs):
    """Fails at the first row that differs."""
    for number, (our, their) in enumerate(zip(ours, theirs, strict=True)):
        assert our == their, f"row {number}:\n  {our}\n  {their}"


def survives_damage(path, reader, step):
    """With any of these bytes changed, a job succeeds or fails with a message; it never crashes."""
    whole = path.read_bytes()
    for at in range(0, len(whole), step):
        damaged = fresh("damaged")
        damaged.write_bytes(whole[:at] + bytes([whole[at] ^ [0xFF, 0x01, 0x40][at % 3]]) + whole[at + 1 :])
        _, ran = attempt(damaged, reader)
        crashed = any(word in ran.stderr for word in ["panicked", "trap", "not valid for its types", "plugin-memory"])
        assert ran.returncode == 0 or (ran.returncode == 1 and "damaged" in ran.stderr and not crashed), (
            at,
            ran.stderr,
        )
