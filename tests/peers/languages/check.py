"""Holds the Python and JavaScript SDKs to one set of cases.

Usage: check.py HOST PROJECTS, where PROJECTS has the built `new-ROLE` and `probe-ROLE` projects of one language.
"""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HOST, PROJECTS = (Path(argument).resolve() for argument in sys.argv[1:3])
MAPPER = f'plugin = "{PROJECTS}/probe-mapper/probe_mapper.wasm"'
REDUCER = f'plugin = "{PROJECTS}/probe-reducer/probe_reducer.wasm"'
SOURCE = next((PROJECTS / "probe-mapper").glob("plugin.??"))
PLAIN = "k\t\ttrue\t-7\t9223372036854775807\t0.5\t-1.0E100\t{}\t01 ff\t1969-12-31\t2024-02-29T01:02:03.004Z\t"
PLAIN += "1970-01-01T00:00:01.000000001Z\t2001-02-03T04:05:06.007000\t-123456789012345678901234567890123456.05\ta\t1\t"
ROWS = (
    PLAIN.format("\ufeffé😀") + '[[1,2],[],[3]]\t{"x":1.5,"y":null}\t2000-01-01\t5\n' + PLAIN.format("") + "[]\t{}\t\n"
)


def mapping(options="", more=""):
    return f'[[input]]\npath = "in"\nmapper = {{ {MAPPER}{options} }}\n{more}\n'


def reducing(mode):
    return f'[reduce]\nreducer = {{ {REDUCER}, mode = "{mode}" }}\n'


WORDS = '[[input]]\npath = "in"\nmapper = "words"\ntag = "words"\n'


class Cases(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def host(self, job, text, *flags, status=0):
        (self.directory / "in").write_text(text)
        (self.directory / "job.toml").write_text(job + '[output]\npath = "out"\noverwrite = true\n[outputs.notes]\n')
        ran = subprocess.run(
            [HOST, "run", "job.toml", *flags], cwd=self.directory, capture_output=True, text=True, check=False
        )
        self.assertEqual(ran.returncode, status, ran.stderr)
        return ran

    def parts(self, directory="out"):
        return "".join(part.read_text() for part in sorted((self.directory / directory).glob("part-*")))

    def test_new_projects_run(self):
        for role, output in [
            ("mapper", "feeds\t1\nmill\t2\nrace\t1\nstone\t1\nturns\t1\nwheel\t2\n"),
            ("reducer", "mill\t2\nthe\t3\nwheel\t2\n"),
        ]:
            subprocess.run([HOST, "run", PROJECTS / f"new-{role}/job.toml"], check=True, capture_output=True)
            self.assertEqual(self.parts(PROJECTS / f"new-{role}/out"), output)

    def test_every_type_is_written(self):
        self.host(mapping(), "full\nsparse\n")
        self.assertEqual(self.parts(), ROWS)

    def test_every_type_is_read(self):
        self.host(mapping() + reducing("copy"), "full\nsparse\n")
        self.assertEqual(self.parts(), ROWS)

    def test_options_have_their_types(self):
        options = ', flag = true, whole-number = 4, ratio = 3, label = "é", names = ["p", "q"], table = { b = "c" }'
        self.host(mapping(options), "options\n")
        self.assertEqual(self.parts("out/notes"), "options\t1 5 1.5 é q c\nlines\t1\n")

    def test_a_required_option_must_be_set(self):
        self.assertIn("`mode`", self.host(f"{WORDS}[reduce]\nreducer = {{ {REDUCER} }}\n", "a", status=2).stderr)

    def test_wrong_input_types_are_refused(self):
        job = f'[[input]]\npath = "in"\n[reduce]\nreducer = "{PROJECTS}/new-reducer/new_reducer.wasm"\n'
        self.assertIn("it takes (text, i64)", self.host(job, "a", status=2).stderr)

    def test_context_and_counters(self):
        (self.directory / "extra.txt").write_text("granted")
        ran = self.host(mapping(', files = { extra = "extra.txt" }', 'tag = "first"'), "context\nfull\n", "--json")
        self.assertEqual(self.parts("out/notes"), "context\tin first granted\nlines\t2\n")
        self.assertEqual(json.loads(ran.stdout)["counters"], {"lines": 2})

    def test_a_missing_lookup_file_is_no_bad_record(self):
        ran = self.host(mapping(more="bad-records = { max = 9 }"), "context\n", status=1)
        self.assertIn('add `files = { extra = "PATH" }`', ran.stderr)

    def test_an_exception_names_its_line_and_record(self):
        line = next(number for number, text in enumerate(SOURCE.read_text().splitlines(), 1) if "no such" in text)
        ran = self.host(mapping(), "full\nthing\n", status=1)
        self.assertRegex(ran.stderr, rf"{SOURCE.name}:{line}: \w*Error: no such thing\n +record: 5\tthing")

    def test_a_bad_record_takes_back_what_it_yielded(self):
        self.host(mapping(more="bad-records = { max = 1 }"), "full\nthing\nsparse\n")
        self.assertEqual((self.parts(), self.parts("out/notes")), (ROWS, "lines\t3\n"))

    def test_a_value_that_does_not_fit_names_its_record(self):
        for line in ["type", "range", "digits", "field"]:
            ran = self.host(mapping(), f"full\n{line}\nfull\n", status=1)
            self.assertRegex(ran.stderr, f"it yielded .*\n +record: 5\t{line}")

    def test_one_record_may_yield_many_batches(self):
        self.host(mapping(), "many\n")
        self.assertEqual(self.parts("out/notes"), "many\t\n" * 5 + "many\té\0\n" + "many\t\n" * 39994 + "lines\t1\n")

    def test_values_stream_across_batches(self):
        text = "a " * 900 + "b c c " + "d " * 900
        for size in ["1", "100", "64KiB"]:
            self.host(WORDS + reducing("copy"), text, "--batch-size", size)
            self.assertEqual(self.parts(), "".join(f"{word}\t1\n" for word in text.split()))
            self.host(WORDS + reducing("second"), text, "--batch-size", size)
            self.assertEqual(self.parts(), "a\t1\nc\t1\nd\t1\n")

    def test_inputs_of_two_types_keep_their_tags(self):
        both = WORDS + '[[input]]\npath = "in"\nformat = "key-value-text"\ntag = "pairs"\n'
        self.host(both + reducing("tags"), "a\tb\n")
        self.assertEqual(self.parts("out/notes"), "a\twords 1\na\tpairs b\nb\twords 1\n")
        self.host(both + reducing("copy"), "a\tb\n")
        self.assertEqual(self.parts(), "a\t1\na\tb\nb\t1\n")

    def test_a_reducers_exception_names_its_key(self):
        for size in ["1", "64KiB"]:
            ran = self.host(WORDS + reducing("fail"), "a bee bee bee c", "--batch-size", size, status=1)
            self.assertIn("too many", ran.stderr)
            self.assertRegex(ran.stderr, "record: bee\t1|key .bee.")


result = unittest.main(argv=sys.argv[:1], exit=False).result
failed = len(result.failures + result.errors)
print(f"{result.testsRun - failed} passed, {failed} failed")
sys.exit(failed > 0)
