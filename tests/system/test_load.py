"""The server under concurrent work, eviction, cancellation and signals."""

import json
import random
import re
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tiny
from harness import (
    BUILD,
    ROOT,
    TICKET,
    Client,
    choice,
    noul,
    output_of,
    run,
    score,
    serving,
    wait_until,
)

WORDS = "rain order late refund broken door green price help urgent".split()


def mixed_requests(count):
    rng = random.Random(5)
    for i in range(count):
        state = " ".join(rng.choices(WORDS, k=rng.choice([3, 40, 300])))
        yield [
            noul(state),
            choice(state, [f"bin {n}" for n in range(rng.choice([3, 200]))]),
            score(state, WORDS[:5], scoring="letters", orders=2),
            {**TICKET, "state": state, "scoring": "json"},
            {"state": state, "questions": {"q": {"type": "yesno"}}},
        ][i % 5]


def answers_text(server, request):
    return server.post(request).text.split(',"usage"')[0]


def long_job(word, tokens=3000):
    return noul(f" {word}" * tokens)


def start_request(server, request):
    body = json.dumps(request).encode()
    connection = socket.create_connection(("127.0.0.1", server.port))
    connection.sendall(
        b"POST /v1/systemone HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    )
    wait_until(lambda: server.metric("tokens_computed_total") > 2000)
    return connection


def test_answers_are_the_same_bytes_cold_warm_evicted_and_in_a_crowd(toy):
    requests = list(mixed_requests(32))
    with serving(toy, "--threads", 1) as roomy:
        cold = [answers_text(roomy, request) for request in requests]
        computed = roomy.metric("tokens_computed_total")
        assert [answers_text(roomy, request) for request in requests] == cold
        assert roomy.metric("tokens_computed_total") - computed < computed / 4
    with serving(toy, "--memory", "1MiB") as tight, ThreadPoolExecutor(32) as pool:
        assert tight.metric("cache_capacity_tokens") < computed / 2
        for _ in range(3):
            assert list(pool.map(lambda request: answers_text(tight, request), requests)) == cold
        assert tight.metric("cache_tokens") <= tight.metric("cache_capacity_tokens")


def test_a_repeated_question_list_or_state_is_not_computed_again(server):
    def computed(request):
        return int(server.post(request).headers["x-sayso-computed-tokens"])

    options = {f"option {i}": " ".join(WORDS) for i in range(60)}
    assert computed(choice("first", options)) > 600 and computed(choice("second", options)) < 120
    state = " ".join(WORDS * 60)
    assert computed(noul(state, "Is it new?")) > 600 and computed(noul(state, "Is it old?")) < 60


def test_eight_long_jobs_take_turns_within_the_budget(toy):
    with serving(toy, "--memory", "5MiB") as server, ThreadPoolExecutor(8) as pool:
        capacity = server.metric("cache_capacity_tokens")
        statuses = pool.map(lambda word: server.post(long_job(word, 7700)).status, WORDS[:8])
        assert (
            capacity < 2 * 7700
            and list(statuses) == [200] * 8
            and server.metric("cache_tokens") <= capacity
        )


@pytest.mark.skipif("san" in BUILD.name, reason="sanitizers hold on to freed memory")
@pytest.mark.parametrize("load", ["options", "words", "one word", "values"])
def test_requests_past_the_limits_cannot_run_memory_up(toy, load):
    def megabytes(name):
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(re.search(rf"{name}:\s*(\d+)", status)[1]) / 1000

    wide = choice("", [f"option {i}" for i in range(255)])["questions"]["q"]
    request, count = {
        "options": ({"state": "s", "questions": dict.fromkeys(map(str, range(1000)), wide)}, 16),
        "words": (noul("ab " * 333_333), 32),
        "one word": (noul("ab" * 300_000), 32),
        "values": (noul([[]] * 1_000_000), 16),
    }[load]
    body = json.dumps(request).encode()
    with serving(toy, "--memory", "256M") as server, ThreadPoolExecutor(count) as pool:
        assert set(pool.map(lambda _: server.post(body).status, range(count))) - {529} == {400}
        assert megabytes("VmHWM") < 500 and megabytes("VmRSS") < 200
        assert server.post(TICKET).status == 200


def test_work_stops_when_its_client_leaves_and_stays_cached(toy):
    first = {**long_job("rain", 7000), "layout": "question_first"}
    others = {str(i): {"type": "noul", "instructions": f"Is it {i}?"} for i in range(29)}
    with serving(toy, "--slice", 8, "--max-queue", 1) as server:
        with start_request(server, {**first, "questions": first["questions"] | others}):
            refusal = server.post(noul("x"))
            assert refusal.status == 529 and refusal.headers["Retry-After"] == "1"
            assert [server.get(path).status for path in ("/health", "/ready")] == [200, 503]
        wait_until(lambda: server.get("/ready").status == 200)
        assert server.metric('requests_total{route="/v1/systemone",status="499"}') == 1
        assert server.metric("tokens_computed_total") < 30 * 7000  # each question reads the state
        assert int(server.post(first).headers["x-sayso-computed-tokens"]) < 7000 - 500


def test_sigterm_finishes_what_was_admitted(toy):
    with serving(toy, "--slice", 8) as server:
        idle = socket.create_connection(("127.0.0.1", server.port))
        with idle, start_request(server, long_job("rain", 7700)) as busy:
            server.process.terminate()
            assert busy.makefile("rb").read().startswith(b"HTTP/1.1 200 ") and idle.recv(1) == b""
        assert server.process.wait(60) == 0


def test_sighup_swaps_the_model_without_dropping_a_request(tmp_path):
    tiny.save(tmp_path, "llama")
    with serving(tmp_path) as server, ThreadPoolExecutor(4) as pool:
        old = server.answers(noul("rain"))

        def reload(result, count):
            def done():
                return server.metric(f'reloads_total{{result="{result}"}}') == count

            def keep_asking():
                answers = []
                wait_until(lambda: answers.append(server.answers(noul("rain"))) or done())
                return answers

            clients = [pool.submit(keep_asking) for _ in range(4)]
            server.process.send_signal(signal.SIGHUP)
            return [answer for client in clients for answer in client.result()]

        (tmp_path / "model.safetensors").write_bytes(b"ruined in place")
        assert (
            all(answer == old for answer in reload("failed", 1)) and "old model stays" in server.log
        )
        assert server.post(noul("a state that is not cached")).status == 200
        tiny.save(tmp_path, "qwen2")
        during = reload("succeeded", 1)
        new = server.answers(noul("rain"))
        assert new != old and all(answer in (old, new) for answer in during)


def test_two_replicas_behind_nginx(toy, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        front = Client(free.getsockname()[1])
    with serving(toy) as first, serving(toy) as second:
        site = (ROOT / "examples/nginx.conf").read_text()
        for port, ours in ((5001, first.port), (5002, second.port), (5000, front.port)):
            site = site.replace(f":{port};", f":{ours};").replace(f":{port} ", f":{ours} ")
        folders = "".join(
            f"{kind}_temp_path {tmp_path};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} "
            f"http {{ access_log off; {folders} {site} }}"
        )
        nginx = shutil.which("nginx", path=f"/usr/sbin:{ROOT}/build-nginx/usr/sbin")
        with subprocess.Popen([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as proxy:
            try:
                wait_until((tmp_path / "pid").exists)
                answers = [front.answers(TICKET) for _ in range(6)]
                assert all(
                    replica.metric('requests_total{route="/v1/systemone",status="200"}') > 0
                    for replica in (first, second)
                )
                assert front.post(TICKET, headers={"Host": "example.com"}).status == 403
                first.process.terminate()
                answers += [front.answers(TICKET) for _ in range(6)]
                assert all(answer == answers[0] for answer in answers)
                first.process.wait(60)
            finally:
                proxy.terminate()


def test_bench_measures_endpoints_and_enforces_limits(server):
    arguments = [
        "bench",
        "--endpoint",
        f"one={server.url}",
        "--endpoint",
        f"{server.url}/v1",
        "--requests",
        6,
    ]
    groups = output_of(*arguments, "--concurrency", "1,3", "--json")["groups"]
    assert [(group["clients"], group["failures"], len(group["samples"])) for group in groups] == [
        (1, 0, 6)
    ] * 2 + [(3, 0, 6)] * 2
    assert groups[0]["endpoint"] == "one" and 0 <= groups[0]["accuracy"] <= 1
    assert (
        run("bench", "--max-p95-ms", 1).returncode
        == run(*arguments, "--concurrency", "").returncode
        == 2
    )
    failed = run(*arguments, "--max-p95-ms", 0)
    assert failed.returncode == 1 and "FAILED" in failed.stdout
