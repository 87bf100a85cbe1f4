"""A scripted HTTP server on a loopback port."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def scripted_server(respond):
    """`respond(request, body)` gives a status, a body, and perhaps a false length. Yields the server's URL."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            status, body, *length = respond(self, self.rfile.read(int(self.headers.get("content-length", 0))))
            with suppress(ConnectionError):  # the client may have given up
                self.send_response(status)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(length[0] if length else len(body)))
                self.send_header("retry-after-ms", "1")
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
