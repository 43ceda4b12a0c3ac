"""Tests against the servers that `scripts/servers` starts."""

import socket

import pytest
from jobs import Host
from stores import S3, Hdfs, Local


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


@pytest.fixture
def local(tmp_path):
    return Local(tmp_path / "files")


@pytest.fixture
def hdfs():
    return Hdfs()


@pytest.fixture
def s3():
    return S3()


@pytest.fixture(params=["local", "hdfs", "s3"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["hdfs", "s3"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def closed_port():
    """One of our own on loopback, that nothing listens on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
