"""What stands around a real registry: a token service, and a line that counts bytes and can break."""

import base64
import json
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.support.tools import program, sh


@contextmanager
def _serving(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def _encoded(content):
    return base64.urlsafe_b64encode(content).rstrip(b"=")


class _Tokens(BaseHTTPRequestHandler):
    """Knows the user me:s3cret, the user reader:s3cret who cannot push, and the identity token 1dentity."""

    def do_GET(self):
        pair = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        self.grant({"me:s3cret": "me", "reader:s3cret": "reader"}.get(pair), parse_qs(urlsplit(self.path).query))

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        known = (form["grant_type"], form.get("refresh_token")) == (["refresh_token"], ["1dentity"])
        self.grant("me" if known else None, form)

    def grant(self, user, query):
        if not user:
            self.send_error(401)
            return
        scopes = [each.split(":") for value in query.get("scope", ()) for each in value.split()]
        access = [
            {"type": kind, "name": name, "actions": actions.split(",") if user == "me" else ["pull"]}
            for kind, name, actions in scopes
        ]
        now, folder = int(time.time()), self.server.folder
        # The registry forgives a minute.
        claims = {"iss": "test", "aud": "test", "sub": user, "nbf": 0, "exp": now - 60 + self.server.lifetime}
        head = {"alg": "RS256", "typ": "JWT", "x5c": ["".join((folder / "token.crt").read_text().splitlines()[1:-1])]}
        signed = b".".join(_encoded(json.dumps(each).encode()) for each in (head, claims | {"access": access}))
        sign = [program("openssl"), "dgst", "-sha256", "-sign", folder / "token.key"]
        token = signed + b"." + _encoded(subprocess.run(sign, input=signed, capture_output=True).stdout)
        self.server.granted += 1
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token.decode()}).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def token_service(folder):
    """Yields a server whose `settings` go under a registry's `auth`."""
    key, certificate = folder / "token.key", folder / "token.crt"
    sh(program("openssl"), "req", "-x509", "-nodes", "-subj", "/CN=test", "-keyout", key, "-out", certificate)
    with _serving(ThreadingHTTPServer(("127.0.0.1", 0), _Tokens)) as server:
        server.folder, server.lifetime, server.granted = folder, 600, 0
        realm = f"http://127.0.0.1:{server.server_port}/token"
        server.settings = {
            "token": {"realm": realm, "service": "test", "issuer": "test", "rootcertbundle": str(certificate)}
        }
        yield server


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.target) as registry:
            back = threading.Thread(target=self.pass_on, args=[registry, self.request, "received"], daemon=True)
            back.start()
            self.pass_on(self.request, registry, "sent")
            back.join()

    def pass_on(self, source, sink, direction):
        line, passed = self.server, 0
        with suppress(OSError):
            while block := source.recv(1 << 16):
                passed += len(block)
                with line.counting:
                    line.bytes[direction] += len(block)
                    if line.breaks and passed > 200_000:
                        line.breaks -= 1
                        break
                sink.sendall(block)
        for each in (source, sink):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


@contextmanager
def line_to(address):
    """Yields a relay at `address` that counts `bytes`, and cuts the next `breaks` connections that pass 200 kB."""
    with _serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay)) as line:
        host, port = address.split(":")
        line.target, line.address = (host, int(port)), f"127.0.0.1:{line.server_address[1]}"
        line.bytes, line.breaks, line.counting = {"sent": 0, "received": 0}, 0, threading.Lock()
        yield line
