"""Each store through a client that is not ours, to set files up and to see what a job left."""

import contextlib
import getpass
import json
import os
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote, urlsplit


class Store:
    """A new, empty directory. Names are relative to it."""

    def url(self, name):
        return f"{self.root}/{name}"

    def write(self, files):
        def put(name):
            self.put(name, files[name].encode() if isinstance(files[name], str) else files[name])

        with ThreadPoolExecutor(8) as pool:
            # As in a job's output, no file is newer than `_SUCCESS`.
            for is_marker in [False, True]:
                list(pool.map(put, [name for name in files if name.endswith("_SUCCESS") == is_marker]))

    def tree(self, directory=""):
        """The bytes of every file below a directory, hidden ones too."""
        start = directory and f"{directory}/"
        return {name.removeprefix(start): self.get(name) for name in self.names() if name.startswith(start)}

    def list_leftovers(self):
        """What only a running job should have."""
        return [name for name in self.names() if ".millrace-" in name]


class Local(Store):
    def __init__(self, directory):
        self.root = Path(directory)

    def put(self, name, data):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(data)

    def get(self, name):
        return (self.root / name).read_bytes()

    def names(self):
        return sorted(str(path.relative_to(self.root)) for path in self.root.rglob("*") if path.is_file())


class Hdfs(Store):
    def __init__(self):
        self.directory = f"/tests/{uuid.uuid4().hex}"
        self.root = os.environ["HDFS_URL"] + self.directory
        self.call("PUT", "", "MKDIRS")

    def call(self, method, name, operation, data=None):
        user = getpass.getuser()
        url = f"{os.environ['WEBHDFS_URL']}{quote(f'{self.directory}/{name}')}?user.name={user}&op={operation}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        if operation.startswith(("CREATE", "OPEN")):
            # The NameNode names a DataNode, but does not escape the path as that one reads it.
            sent = json.load(opener.open(urllib.request.Request(f"{url}&noredirect=true", method=method)))["Location"]
            url = urlsplit(sent)._replace(path=urlsplit(url).path).geturl()
        return opener.open(urllib.request.Request(url, data, method=method)).read()

    def put(self, name, data):
        self.call("PUT", name, "CREATE&overwrite=true&replication=1&blocksize=1048576", data)

    def get(self, name):
        return self.call("GET", name, "OPEN")

    def delete(self, name):
        self.call("DELETE", name, "DELETE&recursive=true")

    def entries(self, directory=""):
        for found in json.loads(self.call("GET", directory, "LISTSTATUS"))["FileStatuses"]["FileStatus"]:
            name, is_directory = directory + found["pathSuffix"], found["type"] == "DIRECTORY"
            yield name, is_directory
            if is_directory:
                yield from self.entries(f"{name}/")

    def names(self):
        return sorted(name for name, is_directory in self.entries() if not is_directory)

    def list_leftovers(self):
        return [name for name, _ in self.entries() if ".millrace-" in name]


class S3(Store):
    def __init__(self):
        import boto3

        self.client, self.bucket = boto3.client("s3"), f"test-{uuid.uuid4().hex}"
        self.root = f"s3://{self.bucket}"
        self.client.create_bucket(Bucket=self.bucket)

    def put(self, name, data):
        self.client.put_object(Bucket=self.bucket, Key=name, Body=data)

    def get(self, name):
        return self.client.get_object(Bucket=self.bucket, Key=name)["Body"].read()

    def delete(self, name):
        self.client.delete_object(Bucket=self.bucket, Key=name)

    def names(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket)
        return sorted(found["Key"] for page in pages for found in page.get("Contents", []))

    def uploads(self):
        """MinIO lists every bucket's, so each is asked for in this one."""
        found = []
        for upload in self.client.list_multipart_uploads(Bucket=self.bucket).get("Uploads", []):
            with contextlib.suppress(self.client.exceptions.NoSuchUpload):
                self.client.list_parts(Bucket=self.bucket, Key=upload["Key"], UploadId=upload["UploadId"])
                found.append(upload["Key"])
        return found

    def list_leftovers(self):
        return super().list_leftovers() + self.uploads()
