"""Runs the real binary."""

import functools
import os
import random
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HOST = os.environ["HOST"]
PAIRS = "format = 'key-value-text'"
WORDS = "mapper = 'words'"
SUM = "combiner = 'sum'\nreducer = 'sum'"
# Each executor is a JVM to start, so a test gets one unless it passes TWO_EXECUTORS.
ON_SPARK = ("--engine", "spark", "--master", os.environ["SPARK_URL"], "--conf=spark.cores.max=1")
ON_SPARK += (f"--conf=spark.executor.extraJavaOptions={os.environ['SPARK_JVM_OPTIONS']}",)
TWO_EXECUTORS = "--conf=spark.cores.max=2"


@functools.cache
def plugin(project):
    return subprocess.run([HOST, "build", ROOT / project], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def guest(name, options=""):
    """One of tests/guests, as a job file names it."""
    return f"{{ plugin = '{plugin(f'tests/guests/{name}')}'{options and ', '}{options} }}"


def job(source, target, reading="", reduce=None, writing=""):
    reducing = "" if reduce is None else f"[reduce]\n{reduce}\n"
    paths = repr([str(path) for path in source] if isinstance(source, list) else str(source))
    return f"[[input]]\npath = {paths}\n{reading}\n{reducing}[output]\npath = '{target}'\n{writing}\n"


def pairs(count, seed=1, keys=1 << 30):
    """Seeded lines of about 50 bytes, each value different."""
    numbers = random.Random(seed)
    return "".join(f"{numbers.randrange(keys):x}\t{numbers.getrandbits(160):x}\n" for _ in range(count)).encode()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {seconds} s"
        time.sleep(0.05)
    return result


class Host:
    """The binary, in a directory of its own."""

    def __init__(self, directory):
        self.directory = directory

    def start(self, text, *flags, command="run", **variables):
        """A variable that is None is unset."""
        name = f"job-{len(list(self.directory.glob('job-*')))}.toml"
        (self.directory / name).write_text(text)
        variables = {name: value for name, value in {**os.environ, **variables}.items() if value is not None}
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen([HOST, command, name, *flags], cwd=self.directory, env=variables, text=True, **pipes)

    def wait_for_exit(self, process, status=0, expected_messages=(), stdin=""):
        """Checks its exit status and that its standard error has each of `expected_messages`. Returns its standard output and error."""
        try:
            stdout, stderr = process.communicate(stdin, timeout=300)
        finally:
            process.kill()
        assert process.returncode == status, stderr
        assert [text for text in expected_messages if text not in stderr] == [], stderr
        assert "dummy-" not in stdout + stderr
        return stdout, stderr

    def run(self, text, *flags, **variables):
        return self.wait_for_exit(self.start(text, *flags, **variables))[0]

    def expect_failure(self, text, *expected_messages, flags=(), status=1, **variables):
        return self.wait_for_exit(self.start(text, *flags, **variables), status, expected_messages)[1]
