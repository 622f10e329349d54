"""The wire contracts, through the real clients and by hand."""

import gzip
import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Literal

import jsonschema
import openai
import pydantic
import pydantic_ai
import pytest
import typesafe_sdk
from backports import zstd
from harness import TICKET, ask, choice, noul, score, serving


def conforms(server, schema, body):
    spec = server.get("/openapi.json").json
    jsonschema.validate(
        body, {"$ref": f"#/components/schemas/{schema}", "components": spec["components"]}
    )
    return True


@pytest.fixture
def client(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0)


def test_jevcompat_finds_only_the_deviations_that_we_chose(toy, tmp_path):
    with serving(toy, "--api-key", "key") as server:
        command = [Path(sys.executable).with_name("jevcompat"), "test", server.url, "--key", "key"]
        result = subprocess.run(
            [*command, "--json", tmp_path / "report.json"], capture_output=True, text=True
        )
    assert result.returncode == 0, result.stdout
    report = json.loads((tmp_path / "report.json").read_text())
    failed = {
        entry["id"]: entry["findings"] for entry in report["results"] if entry["status"] == "fail"
    }
    # Broken JSON gets a 400, and a request with an extension field gets "diagnostics".
    assert {
        name: {finding["case"] for finding in findings} for name, findings in failed.items()
    } == {
        "errors.validation-shape": {"invalid:not-json"},
        "response.extensions": {"unknown-fields"},
    }


def test_the_typesafe_sdk(server, toy, monkeypatch):
    monkeypatch.setenv("TYPESAFE_BASE_URL", server.url)
    monkeypatch.setenv("TYPESAFE_API_KEY", "unused")
    client = typesafe_sdk.TypeSafeClient()
    assert "jev-latest" in [model.name for model in client.models.list().models]
    for state in (
        TICKET["state"],
        TICKET["state"] * 20,
    ):  # the second is long enough to be compressed
        response = client.system_one(state, TICKET["questions"])
        expected = ask({**TICKET, "state": state}, toy)["answers"]
        assert response.answers["outage"].noul == expected["outage"]["noul"]
        assert (
            response.answers["department"].probabilities == expected["department"]["probabilities"]
        )
        assert response.model == toy.name and len(response.request_id) == 32
    nulls = client.system_one("rain", score("", ["dry", None, {"sign": "flood"}])["questions"])
    assert nulls.answers["q"].legend == {0: "dry", 1: "", 2: {"sign": "flood"}}


def test_pydantic_ai(server, monkeypatch):
    class Triage(pydantic.BaseModel):
        outage: bool = pydantic.Field(description="Is the service down?")
        team: Literal["billing", "technical"] = pydantic.Field(description="Which team?")

    for prefix in ("SYSTEM_ONE", "TYPESAFE"):
        monkeypatch.setenv(f"{prefix}_BASE_URL", server.url)
        monkeypatch.setenv(f"{prefix}_API_KEY", "unused")
    own = pydantic_ai.Agent(
        "system-one:jev-latest", output_type=Triage, model_settings={"temperature": 1.0}
    )
    by_sdk = pydantic_ai.Agent("typesafe:jev-latest", output_type=Triage)
    assert own.run_sync("Nobody can log in.").output == by_sdk.run_sync("Nobody can log in.").output


def test_openai_decisions(server, client):
    questions = [
        {"type": "predicate", "name": "wet", "instructions": "Is it raining?"},
        {
            "type": "choice",
            "instructions": "Which?",
            "choices": [{"value": True}, {"value": "true", "description": "text"}],
        },
        {
            "type": "score",
            "name": "harm",
            "instructions": "How much?",
            "levels": [{"label": "damp"}, {"label": "flood"}],
        },
    ]
    reply = client.decisions.create(model="gpt-6-luna", input="rain", questions=questions)
    wet, which, harm = reply.answers
    assert wet.probability == server.answers(noul("rain"))["q"]["noul"]
    assert which.name is None and [entry.value for entry in which.probabilities] == [True, "true"]
    assert harm.score == server.answers(score("rain", ["damp", "flood"]))["q"]["score"]
    assert reply.usage.output_tokens == 0 and conforms(
        server, "DecisionsReply", reply.model_dump(exclude_unset=True)
    )

    def probability(items):
        return (
            client.decisions.create(model="gpt-6-luna", input=items, questions=questions[:1])
            .answers[0]
            .probability
        )

    user = {"role": "user", "content": [{"type": "input_text", "text": "rain"}]}
    call = {"type": "function_call", "call_id": "1", "name": "sky", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": "1", "output": "grey"}
    assert probability([user]) == wet.probability
    assert (
        probability([user, call, output])
        == server.answers(noul("user: rain\ntool call 1: sky({})\ntool result 1: grey"))["q"][
            "noul"
        ]
    )

    with pytest.raises(openai.BadRequestError) as refusal:
        client.decisions.create(
            model="gpt-6-luna", input="x", questions=[{**questions[2], "levels": []}]
        )
    assert (refusal.value.param, refusal.value.code) == (
        "questions[0].levels",
        "array_below_min_length",
    )
    assert "jev-latest" in [model.id for model in client.models.list()]


def test_chat_streams_the_same_text(client):
    request = {
        "model": "jev-latest",
        "messages": [{"role": "user", "content": "Hi"}],
        "max_tokens": 40,
    }
    whole = client.chat.completions.create(**request)
    text = whole.choices[0].message.content
    assert whole.usage.completion_tokens == 40 and whole.choices[0].finish_reason == "length"
    *chunks, last = client.chat.completions.create(
        **request, stream=True, stream_options={"include_usage": True}
    )
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == text
        and last.usage == whole.usage
    )

    stop = text[30:45]
    chunks = list(client.chat.completions.create(**request, stream=True, stop=stop))
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        == text[: text.index(stop)]
    )
    sampled = [
        client.chat.completions.create(**request, temperature=1, seed=seed)
        .choices[0]
        .message.content
        for seed in (1, 1, 2)
    ]
    assert sampled[0] == sampled[1] != sampled[2]
    assert (
        client.chat.completions.create(**request, temperature=1, top_p=0).choices[0].message.content
        == text
    )
    with pytest.raises(openai.BadRequestError, match="not supported"):
        client.chat.completions.create(**request, n=2)


def test_replies_fit_the_closed_schema_and_extensions_add_diagnostics(server):
    plain = server.post({**TICKET, "unknown": 1, "priority": 1, "user": "a", "metadata": {}})
    assert conforms(server, "Reply", plain.json) and "diagnostics" not in plain.json
    assert plain.headers["x-request-id"] == plain.headers["x-typesafe-request-id"]
    assert conforms(server, "Request", TICKET) and conforms(
        server, "Models", server.get("/v1/models").json
    )
    for extension in ({"diagnostics": True}, {"seed": 42, "samples": 1}):
        reply = server.post({**TICKET, **extension}).json
        assert reply["answers"] == plain.json["answers"]
        assert reply["diagnostics"]["questions"]["outage"]["calibrated"] is False


def test_all_forms_of_content_reach_the_model(server):
    request = choice(
        {"note": "size 9", "tags": [1, None], "id": 10**30},
        {"swap": {"means": "exchange", "eg": ["too small"]}, "keep": None},
        ["pick", "one"],
    )
    prompt = server.post(request, "/v1/systemone/dry-run").json["reads"][0]["prompt"]
    assert all(text in prompt for text in ("size 9", str(10**30), "too small", "pick", "- keep\n"))
    one_sided = {
        "state": "",
        "questions": {"q": {"type": "noul", "criteria": {"true": "mentions rain"}}},
    }
    assert 0 <= server.answers(one_sided)["q"]["noul"] <= 1


@pytest.mark.parametrize("scoring", ["auto", "letters", "labels", "json"])
@pytest.mark.parametrize("count", [1, 27, 53, 255])
def test_many_options_get_a_whole_distribution(server, count, scoring):
    names = [f"bin_{i:03}" for i in range(count)]
    answer = server.answers(choice("a shelf", names, scoring=scoring))["q"]
    assert list(answer["probabilities"]) == names and math.fsum(
        answer["probabilities"].values()
    ) == pytest.approx(1, abs=1e-9)
    assert answer["choice"] == max(names, key=answer["probabilities"].get)


def test_a_thousand_questions(server):
    questions = {
        f"id {i} 한글": {"type": "noul", "instructions": f"Is it {i}?"} for i in range(1000)
    }
    assert list(server.answers({"state": "7", "questions": questions})) == list(questions)


def test_the_dry_run_counts_exactly_and_computes_nothing(server):
    computed = server.metric("tokens_computed_total")
    dry = server.post(TICKET, "/v1/systemone/dry-run").json
    long = server.post(noul("4f9c-" * 3000), "/v1/systemone/dry-run").json
    refusal = server.post(noul("4f9c-" * 3000))
    assert server.metric("tokens_computed_total") == computed and conforms(server, "DryRun", dry)
    assert dry["fits"] and dry["input_tokens"] == server.post(TICKET).json["usage"]["input_tokens"]
    assert not long["fits"] and refusal.status == 400
    assert {
        "error_type": "max_tokens_exceeded",
        "count": long["longest_prompt"],
        "limit": 8192,
    }.items() <= refusal.json["detail"].items()


def question(**fields):
    return {"state": "s", "questions": {"q": fields}}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "not valid JSON"),
        (b'{"state": "\xff"}', 400, "UTF-8"),
        (b'{"state": "\\ud800"}', 400, "surrogate"),
        (b'{"state": 1e999}', 400, "overflow"),
        (b"[" * 100000, 422, "nested"),
        (b"[" + b"0," * 2000000 + b"0]", 422, "values"),
        ({"questions": noul("")["questions"]}, 422, "state: is required"),
        (noul(None), 422, "state"),
        (noul(7), 422, "state"),
        ({"state": "s", "questions": {}}, 422, "questions"),
        ({"state": "s", "questions": {str(i): {} for i in range(1001)}}, 422, "1000 questions"),
        (question(type="yesno"), 422, "questions.q.type"),
        (question(type="box"), 422, "box"),
        (question(type="noul"), 422, "needs instructions or criteria"),
        (question(type="noul", criteria=[1]), 422, "questions.q.noul.criteria"),
        (question(type="choice", criteria={}), 422, "questions.q.choice.criteria"),
        (question(type="choice", instruction="?", criteria={"a": None}), 422, "instruction"),
        (question(type="noul", instructions="?", depends_on="p"), 422, "depends_on"),
        (choice("s", map(str, range(256))), 422, "255 options"),
        (score("s", ["x"] * 27), 422, "26 levels"),
        (noul("s", steps=2), 422, "one step"),
        (noul("s", think=1), 422, "thought"),
        (noul("s", sequential=True), 422, "sequential"),
        (noul("s", temperature=0), 422, "temperature"),
        (noul("s", images=["YQ=="]), 422, "--model"),
        (noul("s", image="YQ=="), 422, "did you mean images?"),
        (noul("s", attachments=[]), 422, "did you mean files?"),
        (noul("s", file=[]), 422, "did you mean files?"),
        ({**noul("s"), "instruction": "Be kind."}, 422, "did you mean instructions?"),
        (noul("s", priorr=0), 422, "did you mean prior?"),
        (noul("s", Temperature=2), 422, "did you mean temperature?"),
        (noul("s", scroing="json"), 422, "did you mean scoring?"),
        ({"state": "s", "question": {}}, 422, "did you mean questions?"),
        (noul("s", images=False), 422, "images"),
        ({"state": "s", "questions": {"i" * 5000: {}}}, 422, "4096 bytes"),
        (
            question(
                type="independent",
                instructions=" a" * 2000,
                criteria=dict.fromkeys(map(str, range(255))),
            ),
            400,
            "the request has",
        ),
        (noul("s", model="gpt-2"), 404, "gpt-2"),
        (noul("word " * 2000000), 400, "at least"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests_name_the_cause(server, body, status, cause):
    response = server.post(body)
    assert response.status == status and cause in response.json["error"]["message"]
    assert conforms(server, "Error", response.json) and isinstance(
        response.json["detail"], list
    ) == (status == 422)


@pytest.mark.parametrize(
    ("coding", "compress"),
    [("gzip", gzip.compress), ("x-gzip", gzip.compress), ("zstd", zstd.compress)],
)
def test_compressed_bodies(server, coding, compress):
    body, headers = json.dumps(TICKET).encode(), {"Content-Encoding": coding}
    for packed in (compress(body), compress(body[:99]) + compress(body[99:])):
        assert server.post(packed, headers=headers).json["answers"] == server.answers(TICKET)
    for broken in (compress(body)[:-5], body, b""):
        assert server.post(broken, headers=headers).status == 400
    assert server.post(compress(b" " * (33 << 20)), headers=headers).status == 413
    assert server.post(body, headers={"Content-Encoding": "br"}).status == 415


def test_multipart(server):
    def form(*parts, end="--b--\r\n"):
        text = "".join(
            f'--b\r\nContent-Disposition: form-data; filename="name=x;"; '
            f'name="{name}"\r\n\r\n{body}\r\n'
            for name, body in parts
        )
        return server.post(
            (text + end).encode(), headers={"Content-Type": 'multipart/form-data; boundary="b"'}
        )

    request = ("request", json.dumps(TICKET))
    assert form(request).json["answers"] == server.answers(TICKET)
    assert [
        form(request, end="").status,
        form(("other", "{}")).status,
        form(request, ("asset-0", "png")).status,
    ] == [400, 400, 400]
