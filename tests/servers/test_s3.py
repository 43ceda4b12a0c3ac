"""What only S3 has: credentials, directory markers, and many requests."""

import os
import random

import pytest
from jobs import PAIRS, job, pairs
from mock_s3 import start_truncating_server
from proxy import Proxy

ENDPOINT = os.environ["AWS_ENDPOINT_URL"]
NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}


def test_each_wrong_setting_is_named(host, s3, local, closed_port):
    s3.write({"in": "a\n"})
    local.write({"in": "a\n"})
    for text in [job(s3.url("in"), local.url("out")), job(local.url("in"), s3.url("out"))]:
        host.expect_failure(text, "cannot reach", "refused", AWS_ENDPOINT_URL=f"http://127.0.0.1:{closed_port}")
        host.expect_failure(text, "SignatureDoesNotMatch", "AWS_SECRET_ACCESS_KEY", AWS_SECRET_ACCESS_KEY="dummy-wrong")
        host.expect_failure(text, "InvalidAccessKeyId", AWS_ACCESS_KEY_ID="dummy-wrong")
        host.expect_failure(text, "AWS_SESSION_TOKEN", AWS_SESSION_TOKEN="dummy-token")
        host.expect_failure(text, "there are no credentials", **NO_KEYS)
        host.expect_failure(text, "the AWS profile `absent`", AWS_PROFILE="absent", **NO_KEYS)
        host.expect_failure(text.replace(s3.bucket, "absent"), "s3://absent/", "no such bucket")
        host.expect_failure(text.replace("s3://", "s3a://dummy-key:dummy-se/cret@"), "cannot hold a login", status=2)
    assert (s3.names(), local.names()) == (["in"], ["in"])


def test_a_profile_has_the_keys(host, s3, local):
    s3.write({"in": "a\n"})
    keys = "".join(f"{name.lower()} = {os.environ[name]}\r\n" for name in NO_KEYS)
    local.write({"keys": f"\ufeff# ours\r\n[mill]\r\n{keys}", "config": "[profile mill]\nregion=us-east-1\n"})
    files = {"AWS_SHARED_CREDENTIALS_FILE": local.url("keys"), "AWS_CONFIG_FILE": local.url("config")}

    assert host.run(job(s3.url("in"), "-"), AWS_PROFILE="mill", **files, **NO_KEYS) == "0\ta\n"


def write_aws_config(local, text):
    local.write({"config": text, "token": "dummy-token"})
    return {"AWS_CONFIG_FILE": local.url("config")}


@pytest.mark.parametrize("profile", ["mill", None])
def test_a_profile_outranks_container_credentials(host, s3, local, closed_port, profile):
    s3.write({"in": "a\n"})
    keys = "".join(f"{name.lower()} = {os.environ[name]}\n" for name in NO_KEYS)
    variables = write_aws_config(local, f"[default]\n{keys}[profile mill]\n{keys}[profile role]\nrole_arn = r\n")
    variables |= NO_KEYS | {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"http://127.0.0.1:{closed_port}/",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": local.url("token"),
    }
    text = job(s3.url("in"), "-")
    assert host.run(text, AWS_PROFILE=profile, **variables) == "0\ta\n"
    host.expect_failure(text, "the AWS profile `role` has `role_arn`", AWS_PROFILE="role", **variables)


def test_the_services_endpoint_of_a_profile_outranks_its_other_endpoints(host, s3, local, closed_port):
    s3.write({"in": "a\n"})
    other = f"endpoint_url = http://127.0.0.1:{closed_port}\n"
    services = f"[services local]\nsts =\n  {other}s3 =\n  # ours\n  endpoint_url = {ENDPOINT}\nsqs =\n  {other}"
    profiles = f"[profile mill]\nservices = local\n{other}[profile typo]\nservices = absent\n{other}"
    variables = write_aws_config(local, services + profiles) | {"AWS_ENDPOINT_URL": None}
    text = job(s3.url("in"), "-")
    assert host.run(text, AWS_PROFILE="mill", **variables) == "0\ta\n"
    host.expect_failure(text, "there is no `[services absent]`", AWS_PROFILE="typo", **variables)
    host.expect_failure(text, "the AWS profile `absent` does not exist", AWS_PROFILE="absent")


def test_an_empty_truncated_page_does_not_hide_an_output(host, s3):
    files = {"in/a": b"a\n", "out/_SUCCESS": b"", "out/part-r-00000": b"old"}
    s3.write(files)
    with start_truncating_server(ENDPOINT) as endpoint:
        host.expect_failure(job(s3.url("in/a"), s3.url("out")), "already exists", AWS_ENDPOINT_URL=endpoint)
        assert s3.tree() == files
        assert host.run(job(s3.url("in"), "-"), AWS_ENDPOINT_URL=endpoint) == "0\ta\n"


def test_directory_markers_are_not_files(host, s3):
    s3.write({"in/": "", "in/a": "a\n", "in/b_$folder$": "", "empty/": ""})
    host.run(job([s3.url("in"), s3.url("empty")], s3.url("out")))
    assert s3.tree("out") == {"_SUCCESS": b"", "part-m-00000": b"0\ta\n"}


def test_directory_markers_do_not_prevent_an_overwrite(host, s3):
    markers = {"out/": b"", "out/empty/": b"", "out/b_$folder$": b""}
    s3.write({"in": b"a\n", "out/_SUCCESS": "", "out/part-r-00007": ""} | markers)
    host.run(job(s3.url("in"), s3.url("out"), writing="overwrite = true"))
    assert [name for name in s3.tree("out") if "part-" in name] == ["part-m-00000"]


def test_dropped_connections_change_nothing(host, s3):
    s3.write({"in/a": pairs(500_000)})
    host.run(job(s3.url("in"), s3.url("calm"), PAIRS, "tasks = 2"))
    numbers, seen = random.Random(1), set()

    def allow(data, is_request):
        """Cuts the first request of each kind, and transfers in both directions now and then."""
        line = data.split(b"\r\n")[0]
        if is_request and line.endswith(b"HTTP/1.1"):
            kind = (line.split()[0], line.partition(b"?")[2][:7], b"millrace-commit" in line)
            return kind in seen or seen.add(kind)
        return len(data) < 4096 or numbers.random() > len(data) / 12e6

    with Proxy(ENDPOINT, allow) as proxy:
        host.run(job(s3.url("in"), s3.url("rough"), PAIRS, "tasks = 2"), AWS_ENDPOINT_URL=proxy.url)
    assert proxy.cuts > 10
    assert (s3.tree("rough"), s3.list_leftovers()) == (s3.tree("calm"), [])


def test_an_object_that_is_replaced_during_the_job_fails_it(host, s3):
    s3.write({"in": "old\n"})

    def allow(data, _):
        if b"\r\nrange:" in data:
            s3.write({"in": "new\n"})
        return True

    with Proxy(ENDPOINT, allow) as proxy:
        host.expect_failure(job(s3.url("in"), s3.url("out")), s3.url("in"), "changed", AWS_ENDPOINT_URL=proxy.url)
    assert (s3.names(), s3.uploads()) == (["in"], [])
