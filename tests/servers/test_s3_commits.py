"""A commit on S3 takes many requests, and can be cut off at any of them."""

import itertools
import json
import os
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from jobs import PAIRS, ROOT, job
from proxy import Proxy

ENDPOINT = os.environ["AWS_ENDPOINT_URL"]
INCOMPLETE = "_millrace-incomplete.json"
# One file is copied from the stage, and the other is an upload of two parts.
SMALL, LARGE = b"a\t1\n", (b"b\t" + b"2" * 997 + b"\n") * 9000
OLD = {"_SUCCESS": b"", "a/new": b"old", "b/part-r-00009": b"old", "z/part-r-00009": b"old"}
NEW = {"_SUCCESS": b"", "a/new": SMALL, "b/new": LARGE}


def prepare_job(s3, old, overwrite):
    s3.write({"in": SMALL + LARGE, "only-a": SMALL} | {f"out/{name}": data for name, data in old.items()})
    return job(s3.url("in"), s3.url("out"), PAIRS, None, f"name = '{{key}}/new'\noverwrite = {overwrite}")


def request_line(data, is_request):
    line = data.partition(b"\r\n")[0]
    return line.decode() if is_request and line.endswith(b" HTTP/1.1") else ""


def completed_upload(s3, line):
    """The upload that a request completes, as boto names it."""
    url = urlsplit(line.split()[1]) if line.startswith("POST") and "uploadId" in line else None
    return url and {
        "Bucket": s3.bucket,
        "Key": url.path.split("/", 2)[2],
        "UploadId": parse_qs(url.query)["uploadId"][0],
    }


def expire_lease(s3):
    s3.delete(next(name for name in s3.names() if name.endswith("/alive")))


@pytest.mark.parametrize("step", range(9))
def test_a_run_killed_in_its_commit_leaves_the_old_output_or_is_finished_by_the_next(host, s3, step):
    text, changes = prepare_job(s3, OLD, "true"), itertools.count()
    began, killed, turn = threading.Event(), threading.Event(), threading.Semaphore()

    def allow(data, is_request):
        """Passes one request at a time, so that each step is one state of the server."""
        if not is_request and data.startswith(b"HTTP/1.1"):
            turn.release()
        if line := request_line(data, is_request):
            turn.acquire()
            if line.startswith("PUT") and "millrace-commit" in line:
                began.set()
            if began.is_set() and line.startswith(("PUT", "POST", "DELETE")) and next(changes) == step:
                killed.set()
                running.kill()
            if killed.is_set():
                turn.release()
        return not killed.is_set()

    with Proxy(ENDPOINT, allow) as proxy:
        running = host.start(text, AWS_ENDPOINT_URL=proxy.url)
        host.wait_for_exit(running, -9)
    seen = s3.tree("out")
    assert seen in (OLD, NEW) or "_SUCCESS" not in seen
    expire_lease(s3)
    host.expect_failure(job(s3.url("only-a"), s3.url("out")), "already exists")
    assert s3.tree("out") == (OLD if step < 2 else NEW)
    host.run(job(s3.url("only-a"), s3.url("other")))
    assert s3.list_leftovers() == []


def test_a_file_that_appears_during_the_commit_is_kept(host, s3):
    text = prepare_job(s3, OLD, "true")

    def allow(data, is_request):
        if completed_upload(s3, request_line(data, is_request)):
            s3.write({"out/notes": "mine"})
        return True

    with Proxy(ENDPOINT, allow) as proxy:
        host.run(text, AWS_ENDPOINT_URL=proxy.url)
    assert s3.tree("out") == NEW | {"notes": b"mine"}


def test_a_commit_that_version_0_1_0_recorded_is_finished(host, s3):
    record = (ROOT / "tests/compat/commit-1.json").read_text()
    stage = ".millrace-stage-0123456789abcdef"
    s3.write({"in": SMALL, "out/a/part-r-00009": "old", "out/z/part-r-00009": "old"})
    s3.write({f"{stage}/file-{json.loads(record)['files'][0]['id']}": SMALL, f"{stage}/commit-1.json": record})
    s3.write({".millrace-commit-out": stage})
    host.expect_failure(job(s3.url("in"), s3.url("out")), "already exists")
    assert (s3.tree("out"), s3.list_leftovers()) == ({"_SUCCESS": b"", "a/new": SMALL, "z/part-r-00009": b"old"}, [])


def lose_the_upload(host, s3, text, how):
    """Runs a job whose large file is gone by the time it is to be completed."""

    def allow(data, is_request):
        upload = completed_upload(s3, request_line(data, is_request))
        if upload and how == "spoiled":
            s3.client.upload_part(**upload, PartNumber=2, Body=b"another")
        elif upload and s3.uploads():
            s3.client.abort_multipart_upload(**upload)
        if upload and how == "killed":
            running.kill()
        return True

    with Proxy(ENDPOINT, allow) as proxy:
        running = host.start(text, AWS_ENDPOINT_URL=proxy.url)
        if how == "killed":
            host.wait_for_exit(running, -9)
            expire_lease(s3)
        else:
            host.wait_for_exit(running, 1, ["the server lost the upload of b/new", "run the job again"])
            assert s3.list_leftovers() == []


def test_a_new_output_that_loses_an_upload_is_taken_back(host, s3):
    text = prepare_job(s3, {}, "false")
    lose_the_upload(host, s3, text, "aborted")
    assert s3.tree("out") == {}
    host.run(text)
    assert s3.tree("out") == NEW


@pytest.mark.parametrize(
    ("overwrite", "how", "mixed", "kept"),
    [("true", "killed", [""], {}), ("'partitions'", "spoiled", ["a", "b"], {"z/part-r-00009": b"old"})],
)
def test_an_old_output_that_loses_an_upload_stays_incomplete_until_it_is_replaced(
    host, s3, overwrite, how, mixed, kept
):
    text = prepare_job(s3, OLD, overwrite)
    lose_the_upload(host, s3, text, how)
    less = job(s3.url("only-a"), s3.url("out"), PAIRS, None, "name = '{key}/new'\noverwrite = 'partitions'")
    host.expect_failure(less, f"an earlier run left {mixed[-1] or 'all of it'} part replaced", INCOMPLETE)
    left = s3.tree("out")
    assert json.loads(left.pop(INCOMPLETE)) == mixed
    assert left == {"a/new": SMALL, "b/part-r-00009": b"old", "z/part-r-00009": b"old"}
    host.run(text)
    assert (s3.tree("out"), s3.list_leftovers()) == (NEW | kept, [])
