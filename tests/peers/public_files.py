"""Checks `host` (named by $HOST) against the directory of public files given as the argument."""

import os
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PUBLIC = Path(sys.argv[1]).resolve()
SEGMENT = "test-segments/20150309101656"
# Each table, as a job would name it, with its value class and its number of records.
NUTCH = [
    ("deduplication-crawldb/current", "crawl.CrawlDatum", 10),
    ("deduplication-crawldb/current/part-r-00000", "crawl.CrawlDatum", 10),
    ("deduplication-crawldb/current/part-r-00000/data", "crawl.CrawlDatum", 10),
    (f"{SEGMENT}/crawl_generate", "crawl.CrawlDatum", 57),
    (f"{SEGMENT}/crawl_fetch", "crawl.CrawlDatum", 61),
    (f"{SEGMENT}/crawl_parse", "crawl.CrawlDatum", 2598),
    (f"{SEGMENT}/parse_text", "parse.ParseText", 39),
]
REFUSED = {
    "streaming": ["streaming mapper `/bin/cat`", "streaming reducer `/usr/bin/wc`"],
    "hadoop-el": ["decision `verify-node`"],
    "demo": [
        "fork `fork-node`",
        "join `join-node`",
        "decision `decision-node`",
        "pig action `pig-node`",
        "fs action `cleanup-node`",
        "fs action `hdfs-node`",
        "streaming mapper `/bin/cat`",
        "streaming reducer `/usr/bin/wc`",
    ],
}


class PublicFiles(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def host(self, *arguments, status=0):
        ran = subprocess.run([os.environ["HOST"], *arguments], cwd=self.directory, capture_output=True, check=False)
        self.assertEqual(ran.returncode, status, ran.stderr.decode())
        return ran

    def output(self):
        return b"".join(part.read_bytes() for part in sorted(self.directory.glob("out/part-*")))

    def run_job(self, path, input_keys, output_keys=""):
        job = f"[[input]]\npath = '{path}'\n{input_keys}\n[output]\npath = 'out'\noverwrite = true\n{output_keys}"
        (self.directory / "job.toml").write_text(job)
        self.host("run", "job.toml")
        return self.output()

    def import_app(self, name, status):
        app = PUBLIC / "oozie/apps" / name
        classes = [f"--class=org.apache.oozie.example.Sample{role}=identity" for role in ["Mapper", "Reducer"]]
        return self.host(
            "import", app / "workflow.xml", "--properties", app / "job.properties", *classes, status=status
        )

    def test_sequence_files_in_every_codec_hold_two_records(self):
        files = sorted(PUBLIC.glob("sequencefile-go/*.sequencefile"))
        self.assertEqual(len(files), 11)
        records = [(b"Alice", b"Practice"), (b"Bob", b"Hope")]
        printed = "".join(f"{key.hex(' ')}\t{value.hex(' ')}\n" for key, value in records).encode()
        for file in files:
            with self.subTest(file.name):
                self.assertEqual(self.host("cat", file).stdout, printed)
                keys = "format = 'sequence-file'\nkey-type = 'bytes'\nvalue-type = 'bytes'"
                self.assertEqual(self.run_job(file, keys, "format = 'fixed-length'"), b"AlicePracticeBobHope")

    def test_nutch_tables_give_their_records_at_any_split_size(self):
        for name, value_class, count in NUTCH:
            with self.subTest(name):
                path = PUBLIC / "nutch" / name
                printed = self.host("cat", path).stdout
                self.assertEqual(len(printed.splitlines()), count)
                for size in [1000, 7777, 1 << 30]:
                    self.assertEqual(self.run_job(path, f"format = 'sequence-file'\nsplit-size = {size}"), printed)
                types = f"(text, bytes(org.apache.nutch.{value_class}))"
                self.assertIn(types, self.host("check", "job.toml").stdout.decode())

    def test_a_custom_writable_arrives_as_the_bytes_that_it_wrote(self):
        fields = struct.Struct(">BBqBifqB")
        lines = self.host("cat", PUBLIC / "nutch/deduplication-crawldb/current").stdout.decode().splitlines()
        self.assertEqual(len(lines), 10)
        for line in lines:
            url, datum = line.split("\t")
            datum = bytes.fromhex(datum)
            version, *_, signature_length = fields.unpack_from(datum)
            has_map, *rest = datum[fields.size + signature_length :]
            self.assertEqual((url[:4], version, has_map), ("http", 7, int(bool(rest))))

    def test_each_snappy_framing_gives_the_same_text(self):
        plain = (PUBLIC / "snzip/plain/alice29.txt").read_bytes()
        lines = b"".join(line + b"\n" for line in plain.splitlines())
        for name in [
            "hadoop-snappy/alice29.txt.snappy",
            "snappy-java/alice29.txt.snappy",
            "framing2/alice29.txt.sz-64k",
        ]:
            with self.subTest(name):
                file = PUBLIC / "snzip" / name
                whole = self.run_job(file, "format = 'whole-file'\ncompression = 'snappy'", "format = 'fixed-length'")
                self.assertEqual(whole, file.name.encode() + plain)
                (self.directory / "alice.snappy").write_bytes(file.read_bytes())
                self.assertEqual(self.host("cat", "alice.snappy").stdout, lines)

    def test_the_map_reduce_app_imports_and_runs(self):
        (self.directory / "job.toml").write_bytes(self.import_app("map-reduce", 0).stdout)
        data = PUBLIC / "oozie/data/data.txt"
        wanted, offset = b"", 0
        for line in data.read_bytes().splitlines(keepends=True):
            wanted += b"%d\t%s\n" % (offset, line.rstrip(b"\r\n"))
            offset += len(line)
        # Its <prepare><delete> lets it run again.
        for _ in range(2):
            self.host("run", "job.toml", "-D", f"input={data}", "-D", "output=out")
            self.assertEqual(self.output(), wanted)

    def test_the_other_apps_are_refused_by_name(self):
        for app, names in REFUSED.items():
            with self.subTest(app):
                ran = self.import_app(app, 1)
                self.assertEqual(ran.stdout, b"")
                for name in names:
                    self.assertIn(f"{name} has no counterpart", ran.stderr.decode())


if __name__ == "__main__":
    result = unittest.main(argv=sys.argv[:1], exit=False).result
    problems = result.failures + result.errors
    failed = len({getattr(test, "test_case", test).id() for test, _ in problems})
    print(f"{result.testsRun - failed} passed, {failed} failed")
    sys.exit(bool(failed))
