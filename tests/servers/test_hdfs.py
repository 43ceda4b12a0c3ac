"""What only HDFS has: its configuration, users, and commits by renaming."""

import json
import os
import threading

import pytest
from jobs import PAIRS, guest, job, pairs, wait_until
from proxy import Proxy

URL = os.environ["HDFS_URL"]


def site(**properties):
    rows = (f"<property><name>{name}</name><value>{value}</value></property>" for name, value in properties.items())
    return f"<configuration>{''.join(rows)}</configuration>"


def test_the_configuration_names_the_cluster_and_its_blocks(host, hdfs, local, closed_port):
    lines = pairs(50_000)
    hdfs.write({"in": lines})
    names = {"dfs.namenode.rpc-address.mill.a": f"127.0.0.1:{closed_port}", "dfs.namenode.rpc-address.mill.b": URL[7:]}
    service = site(**names, **{"dfs.ha.namenodes.mill": "a,b", "dfs.blocksize": "512k"})
    local.write({"core-site.xml": site(**{"fs.defaultFS": "hdfs://mill"}), "hdfs-site.xml": service})
    text = job(f"hdfs://mill{hdfs.directory}/in", f"hdfs://{hdfs.directory}/out", PAIRS)
    host.run(text, HADOOP_CONF_DIR=str(local.root))
    assert hdfs.tree("out") == {"_SUCCESS": b"", "part-m-00000": lines}
    assert b'"blockSize":524288' in hdfs.call("GET", "out/part-m-00000", "GETFILESTATUS")


def test_each_wrong_setting_is_named(host, hdfs, closed_port):
    hdfs.write({"in": "a\n"})
    text = job(hdfs.url("in"), hdfs.url("out"))
    host.expect_failure(text.replace(URL, f"hdfs://127.0.0.1:{closed_port}"), "cannot reach the NameNode", "refused")
    host.expect_failure(text.replace(URL, "hdfs://"), "HADOOP_CONF_DIR")
    host.expect_failure(text, "Permission denied: user=stranger", "HADOOP_USER_NAME", HADOOP_USER_NAME="stranger")
    host.expect_failure(text + "name = 'a:b'", "cannot name a file a:b")
    assert list(hdfs.entries()) == [("in", False)]


@pytest.mark.parametrize("overwrite", ["true", "'partitions'"])
def test_a_run_killed_between_its_renames_is_finished_by_the_next(host, hdfs, overwrite):
    hdfs.write({"in": "a\t1\n", "out/_SUCCESS": "", "out/a/part-r-00009": "old"})
    text, moved_aside = job(hdfs.url("in"), hdfs.url("out"), PAIRS, None, "name = '{key}/new'\n"), threading.Event()

    def allow(data, is_request):
        if is_request and moved_aside.is_set():
            running.kill()
            return False
        if is_request and b"rename2" in data and b"/old-" in data:
            moved_aside.set()
        return True

    with Proxy(URL, allow) as proxy:
        running = host.start(text.replace(URL, proxy.url) + f"overwrite = {overwrite}")
        host.wait_for_exit(running, -9)
    assert hdfs.tree("out") == {}
    hdfs.delete(next(name for name in hdfs.names() if name.endswith("/alive")))
    host.expect_failure(text, "already exists")
    assert (hdfs.tree("out"), hdfs.list_leftovers()) == ({"_SUCCESS": b"", "a/new": b"a\t1\n"}, [])


def get_permissions(hdfs, name):
    """The group, the mode and the ACL entries."""
    status = json.loads(hdfs.call("GET", name, "GETACLSTATUS"))["AclStatus"]
    return status["group"], status["permission"], status["entries"]


@pytest.mark.parametrize("overwrite", ["true", "'partitions'"])
def test_overwriting_keeps_permissions_groups_and_acls(host, hdfs, overwrite):
    hdfs.write({"in": "a\t1\nb\t2\n"})
    text = job(hdfs.url("in"), hdfs.url("out"), PAIRS, None, f"name = '{{key}}/{{part}}'\noverwrite = {overwrite}")
    host.run(text)
    hdfs.call("PUT", "out", "SETOWNER&group=finance")
    hdfs.call("PUT", "out", "MODIFYACLENTRIES&aclspec=user:ann:rwx,default:user:bob:r-x")
    hdfs.call("PUT", "out", "SETPERMISSION&permission=1750")
    hdfs.call("PUT", "out/a", "SETPERMISSION&permission=700")
    hdfs.call("PUT", "out/b/part-m-00000", "SETPERMISSION&permission=600")
    names = ["out", "out/a", "out/b", "out/b/part-m-00000"]
    expected = [get_permissions(hdfs, name) for name in names]
    hdfs.write({"in": "a\t3\nb\t4\nc\t5\n"})
    host.run(text)
    assert hdfs.get("out/a/part-m-00000") == b"a\t3\n"
    assert [get_permissions(hdfs, name) for name in names] == expected
    group, _, entries = get_permissions(hdfs, "out/c/part-m-00000")
    assert (group, "user:bob:r-x" in entries) == ("finance", True)


def test_only_its_user_can_read_a_stage(host, hdfs):
    hdfs.write({"in": "a\n"})
    running = host.start(job(hdfs.url("in"), hdfs.url("new/out"), "mapper = " + guest("rogue", "act = 'loop'")))
    try:
        [heartbeat] = wait_until(lambda: [name for name in hdfs.names() if name.endswith("/alive")])
        assert [get_permissions(hdfs, name)[1] for name in ["new", heartbeat.removesuffix("/alive")]] == ["755", "700"]
    finally:
        running.kill()


def test_a_file_that_appears_during_the_commit_is_kept(host, hdfs):
    hdfs.write({"in": "a\n", "out/_SUCCESS": "", "out/part-r-00000": "old"})
    is_written = threading.Event()

    def allow(data, is_request):
        if is_request and b"rename2" in data and b"/old-0" in data and not is_written.is_set():
            is_written.set()
            hdfs.write({"out/notes/today": "mine"})
        return True

    with Proxy(URL, allow) as proxy:
        host.run(job(hdfs.url("in"), hdfs.url("out"), writing="overwrite = true").replace(URL, proxy.url))
    assert hdfs.tree("out") == {"_SUCCESS": b"", "part-m-00000": b"0\ta\n", "notes/today": b"mine"}
