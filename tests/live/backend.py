"""What the live run's servers answer. Usage: backend.py ADDRESS METADATA_URL [WATCHED...]"""

import socket
import socketserver
import sys
import threading
import urllib.error
import urllib.request

ECHO_PORT = 30080
PROXY_PORT = 30081
METADATA_PORT = 30082
WATCH_PORT = 30083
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


class Watch(socketserver.StreamRequestHandler):
    """Tells which of the addresses given at the start echo. A caller cannot name another."""

    def handle(self) -> None:
        self.rfile.readline()
        words = [b"yes" if echoes(address) else b"no" for address in sys.argv[3:]]
        self.wfile.write(b" ".join(words) + b"\n")


def echoes(address: str) -> bool:
    try:
        with socket.create_connection((address, ECHO_PORT), timeout=2) as connection:
            connection.sendall(b"\n")
            return connection.recv(1) == b"\n"
    except OSError:
        return False


class Server(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
    allow_reuse_address = True
    daemon_threads = True


def main() -> None:
    handlers = {
        ECHO_PORT: Echo,
        PROXY_PORT: NeedsProxyHeader,
        METADATA_PORT: MetadataStatus,
        WATCH_PORT: Watch,
    }
    for port, handler in handlers.items():
        threading.Thread(target=Server((sys.argv[1], port), handler).serve_forever).start()


if __name__ == "__main__":
    main()
