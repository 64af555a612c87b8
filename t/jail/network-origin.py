"""Usage: origin.py CERTIFICATE KEY ADDRESS. The servers behind the proxy."""

import hashlib
import http.server
import json
import socket
import socketserver
import ssl
import struct
import sys
import threading

seen = []


class Web(http.server.BaseHTTPRequestHandler):
    """Answers with what it was asked, and keeps the connection whatever it is told."""

    protocol_version = 'HTTP/1.1'

    def read_body(self):
        if 'Transfer-Encoding' not in self.headers:
            return self.rfile.read(int(self.headers.get('Content-Length', 0)))
        body = b''
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {'Content-Length': len(body), 'Keep-Alive': '5', **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = False

    def do_GET(self):
        seen.append(self.path)
        body = self.read_body()
        if self.path == '/hello':
            self.answer(b'hello\n')
        elif self.path == '/large':
            self.answer(bytes(range(256)) * 32768)
        elif self.path == '/seen':
            self.answer(json.dumps(seen).encode())
        elif self.path == '/away':
            self.answer(b'', 302, Location='http://unlisted.test/hello')
        elif self.path in ('/silence', '/garbage'):
            self.wfile.write(b'' if self.path == '/silence' else b'SSH-2.0\r\n\r\n')
            self.close_connection = True
        else:
            self.answer(json.dumps({
                'line': self.requestline,
                'headers': [f'{name}: {value}' for name, value in self.headers.items()],
                'sha256': hashlib.sha256(body).hexdigest(),
            }).encode())

    do_POST = do_GET


class Counter(socketserver.StreamRequestHandler):
    """Answers only after end of file, or resets the connection if asked to."""

    def handle(self):
        text = self.rfile.read()
        if text == b'reset':
            self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack('ii', 1, 0))
            socket.close(self.request.detach())
        else:
            self.wfile.write(b'%d bytes' % len(text))


class Server(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6 if sys.argv[3] == '::' else socket.AF_INET
    daemon_threads = True
    request_queue_size = 512


def main():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*sys.argv[1:3])
    servers = [Server((sys.argv[3], port), handler)
               for port, handler in ((443, Web), (80, Web), (8080, Web), (7, Counter))]
    servers[0].socket = context.wrap_socket(servers[0].socket, server_side=True,
                                            do_handshake_on_connect=False)
    for server in servers:
        threading.Thread(target=server.serve_forever, daemon=True).start()
    print('ready', flush=True)
    sys.stdin.read()


main()
