"""Ways to run Sayso from the tests."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = ROOT / os.environ.get("SAYSO_TEST_BUILD", "build")
SAYSO = BUILD / "sayso"
PROBE = BUILD / "probe"
HAS_GPU = Path("/dev/nvidiactl").exists()
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MEDIUM = "HuggingFaceTB/SmolLM2-360M-Instruct"
LARGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT = "HuggingFaceTB/SmolLM3-3B"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SEEING = "HuggingFaceTB/SmolVLM-256M-Instruct"
TICKET = json.loads((ROOT / "examples/ticket.json").read_text())


def run(*arguments, stdin="", env=None, cwd=None):
    result = subprocess.run(
        [SAYSO, *map(str, arguments)],
        input=stdin,
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode >= 0 and "Sanitizer" not in result.stderr, result.stderr
    return result


def output_of(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def pull(name):
    result = run("pull", name)
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.strip())


def ask(request, model, *arguments, **options):
    return output_of("ask", "-", "--model", model, *arguments, stdin=json.dumps(request), **options)


def probe(inputs, *arguments):
    command = [PROBE, *map(str, arguments)]
    result = subprocess.run(command, input=json.dumps(inputs), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def noul(state, instructions="Is it raining?", **fields):
    return {
        "state": state,
        "questions": {"q": {"type": "noul", "instructions": instructions}},
        **fields,
    }


def choice(state, options, instructions="Which one?", **fields):
    criteria = options if isinstance(options, dict) else dict.fromkeys(options)
    question = {"type": "choice", "instructions": instructions, "criteria": criteria}
    return {"state": state, "questions": {"q": question}, **fields}


def score(state, levels, instructions="How much?", **fields):
    question = {"type": "score", "instructions": instructions, "criteria": levels}
    return {"state": state, "questions": {"q": question}, **fields}


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


class Response:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.text = response.read().decode()

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def send(self, method, path, body=None, headers=None):
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        with contextlib.closing(
            http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)
        ) as connection:
            connection.request(
                method, path, body, {"Content-Type": "application/json", **(headers or {})}
            )
            return Response(connection.getresponse())

    def get(self, path, headers=None):
        return self.send("GET", path, headers=headers)

    def post(self, body, path="/v1/systemone", headers=None):
        return self.send("POST", path, body, headers)

    def answers(self, body):
        response = self.post(body)
        assert response.status == 200, response.text
        return response.json["answers"]

    def metric(self, name):
        found = re.search(rf"^sayso_{re.escape(name)} (\S+)$", self.get("/metrics").text, re.M)
        return float(found[1]) if found else 0


class Server(Client):
    def __init__(self, process, log_path):
        self.process = process
        self.log_path = log_path
        wait_until(lambda: "listening" in self.log or process.poll() is not None)
        assert "listening" in self.log, self.log
        super().__init__(int(re.search(r":(\d+) with", self.log)[1]))

    @property
    def log(self):
        return self.log_path.read_text()


@contextlib.contextmanager
def serving(model, *arguments):
    """A server on a free port, which must also stop cleanly."""
    command = [SAYSO, "serve", "--model", str(model), "--port", "0", *map(str, arguments)]
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stderr=log) as process:
        try:
            server = Server(process, Path(log.name))
            yield server
            process.terminate()
            assert process.wait(120) == 0 and "Sanitizer" not in server.log, server.log
        finally:
            process.kill()
