"""A loopback web server that records all that reaches it. It can speak TLS, and serve git repositories."""

import contextlib
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(body))):
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def git(self, body):
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.repositories),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "tester",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        self.reply(200, content, [line.split(": ", 1) for line in head.decode().splitlines()])

    def serve(self):
        body = self.read_body()
        self.server.requests.append((self.command, self.path, body))
        self.server.headers.append(self.headers)
        if (self.server.needs_sign_in or self.path == "/login") and "Authorization" not in self.headers:
            self.reply(401, headers=[("WWW-Authenticate", 'Basic realm="test"')])
        elif self.server.repositories and ".git/" in self.path:
            self.git(body)
        elif self.path.startswith("/to/"):
            self.reply(302, headers=[("Location", self.path.removeprefix("/to/"))])
        elif self.headers.get("Upgrade") == "echo":
            self.reply(101, headers=[("Upgrade", "echo"), ("Connection", "upgrade")])
            self.wfile.write(self.rfile.readline())
            self.close_connection = True
        else:
            self.reply(200, f"served {self.path}".encode())

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass


class WebServer(ThreadingHTTPServer):
    needs_sign_in = False

    def __init__(self, context=None, repositories=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.context = context
        self.repositories = repositories
        self.requests = []
        self.headers = []
        self.connections = 0
        self.port = self.server_address[1]
        self.url = f"{'https' if context else 'http'}://127.0.0.1:{self.port}"

    def finish_request(self, request, client_address):
        self.connections += 1
        with (
            contextlib.suppress(OSError),
            self.context.wrap_socket(request, server_side=True) if self.context else request as connection,
        ):
            super().finish_request(connection, client_address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
