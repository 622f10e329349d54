"""A static host and a model hub, on localhost."""

import collections
import contextlib
import hashlib
import http.server
import json
import threading

COMMIT = "c" * 40


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def send_text(self, text, kind):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


class Site(Quiet):
    """Serves a folder under a sub-path with no special headers, as GitHub Pages does."""

    PREFIX = "/some/project"

    def do_GET(self):
        if not self.path.startswith(self.PREFIX + "/"):
            return self.send_error(404)
        self.path, self.directory = self.path.removeprefix(self.PREFIX), self.server.folder
        if self.path == "/tab/hub-address.js":
            return self.send_text(f'export const HUB = "{self.server.hub}";', "text/javascript")
        return super().do_GET()


class Hub(Quiet):
    """Serves the folders in `models` by name, and counts the bytes of each file that it `sent`."""

    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()

    def do_GET(self):
        owner, model, verb, _, *rest = self.path.removeprefix("/api/models")[1:].split("/")
        folder = self.server.models.get(f"{owner}/{model}")
        if folder is None:
            return self.send_error(401)  # as the real one does
        if verb == "revision":
            return self.send_text(json.dumps({"sha": COMMIT}), "application/json")
        if verb == "tree":
            entries = [self.entry(folder, path) for path in folder.joinpath(*rest).iterdir()]
            return self.send_text(json.dumps(entries), "application/json")
        self.path, self.directory = "/".join(rest), folder
        return super().do_GET()

    def entry(self, folder, path):
        oid = hashlib.sha1(bytes(path)).hexdigest()
        return {"path": str(path.relative_to(folder)), "size": path.stat().st_size, "oid": oid}

    def copyfile(self, source, out):
        with contextlib.suppress(ConnectionError):  # the page hangs up once it has a header
            while block := source.read(1 << 20):
                self.server.sent[self.path] += len(block)
                out.write(block)


@contextlib.contextmanager
def hosting(handler, **settings):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(settings, sent=collections.Counter())
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
