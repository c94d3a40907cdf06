"""What the live run's servers answer. Usage: backend.py ADDRESS METADATA_URL"""

import socketserver
import sys
import threading
import urllib.error
import urllib.request

ECHO_PORT = 30080
PROXY_PORT = 30081
METADATA_PORT = 30082
PROXY_SIGNATURES = (b"PROXY", b"\r\n\r\n\x00")


class Echo(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        for line in self.rfile:
            self.wfile.write(line)


class NeedsProxyHeader(socketserver.StreamRequestHandler):
    """Passes an HTTP check only if it begins with the PROXY header, of either version."""

    def handle(self) -> None:
        has_header = self.rfile.read(5) in PROXY_SIGNATURES
        # Closing with the request unread would reset the connection.
        for line in self.rfile:
            if b" HTTP/" in line:
                break
        while self.rfile.readline().strip():
            pass
        status = b"200 OK" if has_header else b"400 Bad Request"
        self.wfile.write(b"HTTP/1.0 " + status + b"\r\nContent-Length: 0\r\n\r\n")


class MetadataStatus(socketserver.StreamRequestHandler):
    """Tells only the status, since the port is open to everyone."""

    def handle(self) -> None:
        self.rfile.readline()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"{sys.argv[2]}/public-ipv4", timeout=5) as reply:
                status = reply.status
        except urllib.error.HTTPError as error:
            status = error.code
        self.wfile.write(b"%d\n" % status)


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True


def main() -> None:
    handlers = {ECHO_PORT: Echo, PROXY_PORT: NeedsProxyHeader, METADATA_PORT: MetadataStatus}
    for port, handler in handlers.items():
        threading.Thread(target=Server((sys.argv[1], port), handler).serve_forever).start()


if __name__ == "__main__":
    main()
