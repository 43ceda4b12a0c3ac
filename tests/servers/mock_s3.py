"""An S3 endpoint that forwards to the test's server, with behaviour that S3 allows and MinIO never shows."""

import contextlib
import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.session import get_session

TOKEN = "first-page"
EMPTY_PAGE = f"""<ListBucketResult>
    <IsTruncated>true</IsTruncated><NextContinuationToken>{TOKEN}</NextContinuationToken>
</ListBucketResult>""".encode()


@contextlib.contextmanager
def start_truncating_server(upstream_url):
    """Yields the URL of a server whose listings each start with an empty, truncated page."""

    class Handler(BaseHTTPRequestHandler):
        def forward_request(self):
            if "list-type=2" in self.path and "continuation-token" not in self.path:
                return self.write_response(200, [("Content-Length", len(EMPTY_PAGE))], EMPTY_PAGE)
            path, _, query = self.path.partition("?")
            query = "&".join(pair for pair in query.split("&") if pair != f"continuation-token={TOKEN}")
            target = f"{path}?{query}" if query else path
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
            request = AWSRequest(self.command, upstream_url + target, headers, body)
            S3SigV4Auth(get_session().get_credentials(), "s3", "us-east-1").add_auth(request)
            with contextlib.closing(http.client.HTTPConnection(urlsplit(upstream_url).netloc)) as upstream:
                upstream.request(self.command, target, body, dict(request.headers))
                response = upstream.getresponse()
                headers = [header for header in response.getheaders() if header[0] != "Transfer-Encoding"]
                return self.write_response(response.status, headers, response.read())

        def write_response(self, status, headers, body):
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward_request

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
