"""DiffusionGemma's canvas against transformers, and the structured read on it."""

import json
from concurrent.futures import ThreadPoolExecutor

import families
import numpy as np
import pytest
import torch
import transformers
from harness import TICKET, ask, choice, noul, probe, run, serving
from scipy.special import softmax
from scipy.stats import entropy
from test_models import PROMPTS
from tokenizers import Tokenizer

MANY = {f"q{i}": {"type": "noul", "instructions": f"Is it {i}?"} for i in range(14)}
CANVASES = [
    [prompt, PROMPTS[-1][-width:]]
    for prompt, width in zip(PROMPTS, (1, 16, 48, 7, 32), strict=True)
]


def save(folder, seed=0, settings=families.EXPERTS):
    """Without its tower, which test_towers.py covers."""
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 8}
    vision = families.VISION | sizes | {"position_embedding_size": 16}
    model = families.save(folder, "diffusion_gemma", vision, seed=seed, **settings)
    del model.model.encoder.vision_tower, model.model.encoder.embed_vision
    model.save_pretrained(folder)
    return model


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diffusion")
    model = save(folder)
    families.save_gguf(folder / "model.gguf", folder, model)
    return folder, model


@pytest.fixture(scope="module")
def served(saved):
    with serving(saved[0]) as running:
        yield running


def canvas_logits(model, prompt, canvas, **more):
    with torch.no_grad():
        cache = transformers.DynamicCache(config=model.config)
        return model(
            torch.tensor([prompt]), cache=cache, decoder_input_ids=torch.tensor([canvas]), **more
        ).logits[0]


@pytest.mark.on_gpu_too(slow=True)
def test_the_canvas_matches_transformers(saved):
    folder, model = saved
    for path in (folder, folder / "model.gguf"):
        for case, got in zip(CANVASES, probe(CANVASES, "canvas", path, "f32"), strict=True):
            assert np.abs(got - canvas_logits(model, *case).numpy()).max() < 1e-3


@pytest.mark.parametrize("seed", families.SEEDS)
@pytest.mark.on_gpu_too(slow=True)
def test_the_int8_canvas_matches_in_every_row(tmp_path, seed):
    model = save(tmp_path, seed, families.conditioned("diffusion_gemma", families.EXPERTS))
    families.save_gguf(tmp_path / "model.gguf", tmp_path, model)
    for path in (tmp_path, tmp_path / "model.gguf"):
        for case, got in zip(CANVASES, probe(CANVASES, "canvas", path, "int8"), strict=True):
            expected = canvas_logits(model, *case).numpy()
            assert (got - expected).std(axis=1).max() < 0.1 * expected.std()


def test_answers_are_the_mean_of_their_reads_in_transformers(saved):
    folder, model = saved
    reply = ask({**TICKET, "samples": 3}, folder, "--precision", "f32", "--explain")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    for name, labels in {"department": "ABC", "outage": ["yes", "no"], "severity": "1234"}.items():
        reads = []
        for read in (read for read in reply["reads"] if read["question"] == name):
            assert [
                tokenizer.id_to_token(token).strip("▁") for token in read["candidates"]
            ] == list(labels)
            start = read["canvas_start"]
            logits = canvas_logits(model, read["tokens"][:start], read["tokens"][start:])
            reads.append(softmax(logits[read["pos"], read["candidates"]].numpy()))
        answer, details = reply["answers"][name], reply["diagnostics"]["questions"][name]
        p = (
            [answer["noul"], 1 - answer["noul"]]
            if name == "outage"
            else [p for _, p in sorted(answer["probabilities"].items())]
        )
        assert p == pytest.approx(np.mean(reads, axis=0), abs=1e-3)
        top = np.argmax(p)
        assert details["conditional_entropy"] == pytest.approx(entropy(reads, axis=1), abs=1e-3)
        assert details["stderr"] == pytest.approx(
            np.std(reads, axis=0, ddof=1)[top] / 3**0.5, abs=1e-3
        )
        assert details["agreement"] == np.mean(np.argmax(reads, axis=1) == top)


def test_the_canvas_and_its_noise(saved):
    reply = ask(noul("rain", samples=2, seed=-5), saved[0], "--explain")
    tokenizer = Tokenizer.from_file(str(saved[0] / "tokenizer.json"))
    clean = tokenizer.encode("<|channel>thought\n<channel|>1: yes<turn|><pad><pad>").ids
    for number, read in enumerate(reply["reads"]):
        assert (
            read["prompt"].count("<|channel>") == 1
            and "rain<turn|>\n<|turn>model\n<|channel>" in read["prompt"]
        )
        # MT19937, seeded as C++ and NumPy both do it.
        draw = np.random.RandomState((-5 + 7919 * number) % 2**32).randint(2**32, dtype=np.uint32)
        assert read["pos"] == 12
        assert read["tokens"][read["canvas_start"] :] == [
            *clean[:12],
            int(draw) * 512 >> 32,
            *clean[13:],
        ]


def test_adaptive_reads(served):
    def chunk(**fields):
        return served.post({**TICKET, "diagnostics": True, **fields}).json["diagnostics"]["chunks"][
            0
        ]

    first = chunk(auto_threshold=10)
    assert (first["samples"], first["extended"]) == (1, False)
    worst = max(first["first_read_conditional_entropy"])
    assert chunk(auto_threshold=worst)["samples"] == 1
    assert (chunk(auto_threshold=worst - 1e-9)["samples"], chunk()["extended"]) == (4, True)
    assert served.answers({**TICKET, "auto_max": 3}) == served.answers({**TICKET, "samples": 3})
    assert served.answers({**TICKET, "seed": 1}) != served.answers(TICKET)


def test_repeated_reads_reuse_the_prompt_and_share_a_pass(served):
    request = noul("a state that no other test has", samples=1)
    served.post(request)
    passes = served.metric("passes_total")
    assert served.post({**request, "samples": 8}).json["diagnostics"]["computed_tokens"] == 8 * 16
    assert served.metric("passes_total") == passes + 1


def test_chunks(saved, served):
    request = {"state": "rain", "questions": MANY, "samples": 1, "chunk_rows": 24}
    chunks = served.post(request).json["diagnostics"]["chunks"]
    assert [name for chunk in chunks for name in chunk["questions"]] == list(MANY)
    assert len(chunks) > 2 and max(chunk["canvas_width"] for chunk in chunks) == 24
    capped = ask({**request, "chunk_rows": 4096}, saved[0], "--max-canvas", 24)
    assert capped["answers"] == served.answers(request)

    def prompts(**fields):
        reads = served.post({**request, **fields}, "/v1/systemone/dry-run").json["reads"]
        return [read["prompt"] for read in reads]

    assert "Is it 13?" not in prompts()[0] and "q0" not in prompts()[0]
    assert all(
        "Is it 13?" in prompt and "Is it 0?" in prompt for prompt in prompts(chunk_prompt="shared")
    )


def test_the_same_bits_under_load_and_with_little_memory(saved, served):
    requests = [{**TICKET, "state": "rain " * i, "samples": 1 + i % 4} for i in range(12)]
    alone = [served.answers(request) for request in requests]
    for options in (["--slice", 8, "--threads", 1], ["--memory", "2MiB"]):
        with serving(saved[0], *options) as server, ThreadPoolExecutor(6) as pool:
            assert list(pool.map(server.answers, requests)) == alone


def test_every_kind_of_question(served):
    questions = {
        "tags": {"type": "independent", "criteria": {"b": None, "a": None}},
        "only": {"type": "choice", "criteria": {"x": None}},
        "wide": {"type": "score", "criteria": list("abcdefghijkl")},
    }
    answers = served.answers({"state": "rain", "questions": questions})
    assert (
        answers["only"]["probabilities"] == {"x": 1} and len(answers["tags"]["probabilities"]) == 2
    )
    questions["tags"]["criteria"] = {"a": None, "b": None}
    assert served.answers({"state": "rain", "questions": questions}) == answers
    assert sum(answers["wide"]["probabilities"].values()) == pytest.approx(1)
    assert (
        served.answers(choice("rain", "xyz"))["q"]["probabilities"]
        == served.answers(choice("rain", "zxy"))["q"]["probabilities"]
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"samples": 33}, "samples"),
        ({"samples": "many"}, "samples"),
        ({"auto_max": 0}, "auto_max"),
        ({"auto_threshold": -1}, "auto_threshold"),
        ({"seed": 2**31}, "seed"),
        ({"chunk_rows": 7}, "chunk_rows"),
        ({"chunk_rows": 8}, "does not fit a canvas"),
        ({"chunk_prompt": "all"}, "chunk_prompt"),
        ({"steps": 2}, "steps"),
        ({"scoring": "labels"}, "diffusion"),
    ],
)
def test_refusals(served, fields, cause):
    response = served.post(noul("rain", **fields))
    assert response.status == 422 and cause in response.text


def test_the_canvas_counts_towards_the_context(saved, served):
    length = served.post(noul("rain"), "/v1/systemone/dry-run").json["longest_prompt"]
    ask(noul("rain"), saved[0], "--max-context", length)
    result = run(
        "ask", "-", "--model", saved[0], "--max-context", length - 1, stdin=json.dumps(noul("rain"))
    )
    assert result.returncode == 2 and "with its canvas" in result.stderr


@pytest.mark.on_gpu_too
def test_denoising_follows_transformers(tmp_path):
    """Its sampler and model, given the random numbers that Sayso draws."""
    from transformers.models.diffusion_gemma import generation_diffusion_gemma as theirs

    # At full strength, random self-conditioning is chaotic: a last bit changes all of the text.
    folder, model = tmp_path, save(tmp_path)
    model.model.decoder.self_conditioning.down_proj.weight.data *= 0.05
    model.save_pretrained(folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    prompt = tokenizer.encode(
        "<bos><|turn>user\nHi<turn|>\n<|turn>model\n<|channel>thought\n<channel|>"
    ).ids
    random = np.random.RandomState(7)

    def draw():
        return int(random.randint(2**32, dtype=np.uint32))

    sampler = theirs.EntropyBoundSampler(theirs.EntropyBoundSamplerConfig(0.1), 48, 512, 48)
    schedule = theirs.LinearTemperatureScheduleLogitsProcessor(0.4, 0.8, 48)
    settled = theirs.StableAndConfidentStoppingCriteria(1, 0.005)
    canvas, logits = [draw() * 512 >> 32 for _ in range(48)], None
    for step in range(48, 0, -1):
        logits = schedule(
            None, canvas_logits(model, prompt, canvas, self_conditioning_logits=logits)[None], step
        )
        canvas = [int((row.softmax(0).cumsum(0) <= draw() / 2**32).sum()) for row in logits[0]]
        sampler.accept_canvas(torch.tensor([canvas]), torch.tensor([canvas]), logits, step)
        noise = [draw() * 512 >> 32 for _ in range(48)]
        canvas = np.where(sampler.accepted_token_mask[0], canvas, noise).tolist()
        if settled(logits.argmax(-1), logits):
            break
    pieces = [tokenizer.id_to_token(token) for token in logits[0].argmax(-1).tolist()]

    body = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 48, "seed": 7}
    with serving(folder, "--precision", "f32") as server:
        reply = server.post(body, "/v1/chat/completions").json
    count = reply["usage"]["completion_tokens"]
    letters = [piece for piece in pieces[:count] if piece and len(piece) == 1 and piece.isascii()]
    text = iter(reply["choices"][0]["message"]["content"])
    assert len(letters) > 3 and all(letter in text for letter in letters)  # in order
