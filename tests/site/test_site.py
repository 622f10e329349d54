"""The static site in Chromium, against the native build."""

import json
import math
import os
import shutil
import struct

import families
import pytest
import tiny
from harness import BUILD, SMALL, TICKET, choice, noul, serving
from hosts import Hub, Site, hosting
from playwright.sync_api import expect, sync_playwright
from test_models import edit_json
from test_playground import MARKUP, body_of, finish, reply_of, set_json
from test_tokenizers import QWEN, TEXTS

pytest_plugins = ["conftest"]  # that of tests/system

NEAR_TIE = 0.1  # as in web/answers.js

# Notes the statuses that the engine replies with, and gives the tests their own way to it.
WATCH_WORKERS = """
window.statuses = [];
window.Worker = class extends Worker {
  constructor(...settings) {
    super(...settings);
    this.addEventListener("message", ({ data }) => data.status && statuses.push(data.status));
    window.worker = this;
  }
};
let calls = 1e6;
window.post = (path, body) => new Promise((resolve) => {
  const id = ++calls;
  worker.addEventListener("message", ({ data }) => data.id === id && resolve(data));
  worker.postMessage({ id, call: { path, body } });
});
"""


@pytest.fixture(scope="module")
def hub(small):
    with hosting(Hub, models={SMALL: small}) as running:
        yield running


@pytest.fixture(scope="module")
def site(hub):
    with hosting(Site, folder=f"{BUILD}-wasm/site", hub=hub.url) as running:
        yield running


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as running:
        yield running


@pytest.fixture
def page(playwright, site, hub, tmp_path_factory):
    """A first visit. It must raise no error, and send nothing but GETs to the site and the hub."""
    profile = tmp_path_factory.mktemp("profile")  # a private window would hold downloads in memory
    context = playwright.chromium.launch_persistent_context(
        profile,
        executable_path="/usr/bin/chromium",
        args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        reduced_motion="reduce",
    )
    faults = []
    hub.sent.clear()

    def check(request):
        if request.method != "GET" or not request.url.startswith((site.url, hub.url)):
            faults.append(request.url)

    context.on("request", check)
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.add_init_script(WATCH_WORKERS)
    page = context.pages[0]
    page.goto(f"{site.url}{Site.PREFIX}/")
    expect(page.get_by_role("button", name="Open files")).to_be_visible()
    yield page
    context.close()
    shutil.rmtree(profile)
    assert faults == []


@pytest.fixture(scope="module")
def native(small):
    """In float32, since int8 rounds differently on each kind of processor."""
    with serving(small, "--precision", "f32") as running:
        yield running


def pick(page, files, button="Open files"):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(files)


def download(page, name):
    page.get_by_label("Model on Hugging Face").fill(name)
    page.get_by_role("button", name="Download", exact=True).click()


def outcome(page):
    """The error of the load that is under way, or nothing."""
    expect(page.get_by_role("button", name="Stop loading")).to_be_hidden()
    return page.locator("#connection .error").text_content()


def load(page, folder):
    pick(page, [path for path in folder.iterdir() if path.is_file()])
    assert outcome(page) == ""


def post(page, body, path="/v1/systemone"):
    reply = page.evaluate("([path, body]) => post(path, body)", [path, json.dumps(body)])
    return reply["status"], json.loads(reply["body"])


def shares(answer):
    if answer["type"] == "noul":
        return {"yes": answer["noul"], "no": 1 - answer["noul"]}
    return answer["probabilities"]


def assert_same_tops(answers, expected):
    """Returns how many it compared: all but those that the page would mark as near ties."""
    compared = 0
    for name, answer in expected.items():
        got, wanted = shares(answers[name]), shares(answer)
        if answer["type"] == "independent":
            contests = [(got[k] - 0.5, 2 * wanted[k] - 1) for k in wanted]
        else:
            top, second, *_ = sorted(wanted, key=wanted.get, reverse=True)
            rival = max(share for option, share in got.items() if option != top)
            contests = [(got[top] - rival, wanted[top] - wanted[second])]
        clear = [
            lead * expected_lead
            for lead, expected_lead in contests
            if abs(expected_lead) >= NEAR_TIE
        ]
        assert all(agreement > 0 for agreement in clear), name
        compared += len(clear)
    return compared


def distance(answers, others):
    return max(
        abs(share - shares(others[name])[option])
        for name, answer in answers.items()
        for option, share in shares(answer).items()
    )


def test_every_preset_gets_the_native_top_answers(page, small, native, hub):
    load(page, small)
    compared = 0
    for preset in page.locator("#presets button").all():
        preset.click()
        finish(page)
        got, expected = reply_of(page), native.post(body_of(page)).json
        compared += assert_same_tops(got["answers"], expected["answers"])
        assert got["usage"] == expected["usage"]
    assert compared >= 20 and not hub.sent


def test_questions_share_the_state_and_keep_their_bits(page, toy):
    load(page, toy)
    _, together = post(page, TICKET)
    load(page, toy)  # with nothing in the cache
    tokens = 0
    for name, question in TICKET["questions"].items():
        _, alone = post(page, {**TICKET, "questions": {name: question}})
        assert alone["answers"][name] == together["answers"][name]
        tokens += alone["usage"]["input_tokens"]
    assert together["usage"]["input_tokens"] < tokens


def test_the_race_and_refusals(page, small, native):
    load(page, small)
    set_json(page, noul("It is pouring."))
    finish(page, "Race generation")
    expect(page.locator("#race .lane")).to_have_count(2)
    for wrong in (choice("x", []), {"state": 1}, [], noul("x", scoring="sideways")):
        refusal = native.post(wrong)
        assert post(page, wrong) == (refusal.status, refusal.json)
    status, refusal = post(page, noul("word " * 9000))
    assert status == 400 and refusal["detail"]["error_type"] == "max_tokens_exceeded"


def test_cancel_stops_the_engine_which_then_goes_on(page, small):
    load(page, small)
    set_json(page, noul("Rain again. " * 2000))
    page.get_by_role("button", name="Decide").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#status")).to_have_text("Cancelled.")
    page.wait_for_function("statuses.includes(499)")
    set_json(page, noul("Rain again."))
    finish(page)


@pytest.mark.parametrize("rules", ["smollm", "qwen2"])
def test_token_ids_are_the_native_ones(page, toy, tmp_path, rules):
    folder = shutil.copytree(toy, tmp_path / "model")
    if rules == "qwen2":
        split = {"type": "Split", "pattern": {"Regex": QWEN}, "behavior": "Isolated"}
        bytes_ = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False}
        steps = {"type": "Sequence", "pretokenizers": [split, bytes_]}
        edit_json(folder / "tokenizer.json", normalizer={"type": "NFC"}, pre_tokenizer=steps)
    load(page, folder)
    texts = [*TEXTS, "1\ufeff \ufeff a", "a" + "\u0301" * 300]
    states = ["".join(texts[i : i + 50]) for i in range(0, len(texts) - 1, 50)]
    with serving(folder) as server:
        for state in [*states[:-1], *texts[-6:]]:
            status, got = post(page, noul(state), "/v1/systemone/dry-run")
            expected = server.post(noul(state), "/v1/systemone/dry-run")
            assert (status, got.get("reads")) == (expected.status, expected.json.get("reads"))


@pytest.mark.parametrize(
    ("family", "settings"),
    [("qwen3_5", {}), ("gemma4", families.E2B), ("gemma4_text", families.A4B)],
)
def test_other_families_in_both_formats(page, tmp_path, family, settings):
    folder, gguf = tmp_path / "folder", tmp_path / "model.gguf"
    model = families.save(folder, family, **families.conditioned(family, settings))
    families.save_gguf(gguf, folder, model, "Q4_0")
    request = TICKET | {"prior": 1}  # or one option would be all but certain, whatever the state
    for path, button in ((folder, "Open a folder"), (gguf, "Open files")):
        pick(page, path, button)
        expect(page.locator("#model")).to_have_text(path.name)
        with serving(path, "--precision", "f32") as server:
            expected = server.answers(request)
            other = server.answers({**request, "state": "Something else."})
        # A random model's answers mean nothing, so the yardstick is what the state does to them.
        assert distance(post(page, request)[1]["answers"], expected) < distance(other, expected) / 3


def test_a_model_is_downloaded_once_until_it_is_removed(page, small, native, hub):
    size = (small / "model.safetensors").stat().st_size
    download(page, SMALL)
    assert outcome(page) == "" and hub.sent["model.safetensors"] >= size
    finish(page)
    assert reply_of(page)["model"] == SMALL
    assert assert_same_tops(reply_of(page)["answers"], native.answers(body_of(page))) > 0

    hub.sent.clear()
    page.reload()
    download(page, SMALL)
    assert outcome(page) == "" and not hub.sent
    page.get_by_role("button", name="Remove downloads").click()
    expect(page.locator("#connection")).to_contain_text("removed")
    download(page, SMALL)
    assert outcome(page) == "" and hub.sent["model.safetensors"] >= size


def test_shards_and_split_ggufs_come_from_the_hub(page, hub, tmp_path):
    model = tiny.save(tmp_path, "llama", shard="200KB")
    (tmp_path / "q8").mkdir()
    tiny.save_gguf(tmp_path / "q8/m.gguf", tmp_path, model, "Q8_0", split_max_tensors=12)
    hub.models |= {"org/model": tmp_path, "org/ggufs": tmp_path / "q8"}
    for name in ("org/model", "org/model:q8/m-00002-of-00002.gguf"):
        download(page, name)
        assert outcome(page) == ""
        finish(page)
        assert reply_of(page)["model"] == name
    for name, cause in [
        ("org/ggufs", "has no config.json. Add a colon and one of m-0000"),
        ("org/model:other.gguf", "has no other.gguf"),
        ("org/missing", "The hub answered 401 for org/missing"),
        (MARKUP, f'"{MARKUP}" is neither org/name'),
    ]:
        download(page, name)
        assert cause in outcome(page)


def hollow_llama(folder, like, layers):
    """SmolLM2-1.7B's layers, in a sparse file."""
    sizes = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": layers}
    shutil.copytree(like, folder, ignore=shutil.ignore_patterns("*.safetensors"))
    edit_json(folder / "config.json", **sizes, num_attention_heads=32, num_key_value_heads=32)
    parts = {f"self_attn.{name}_proj": [2048, 2048] for name in "qkvo"}
    parts |= {f"mlp.{name}_proj": [8192, 2048] for name in ("gate", "up")}
    parts |= {"mlp.down_proj": [2048, 8192]}
    parts |= {"input_layernorm": [2048], "post_attention_layernorm": [2048]}
    shapes = {"embed_tokens": [49152, 2048], "norm": [2048]}
    shapes |= {f"layers.{i}.{name}": shape for i in range(layers) for name, shape in parts.items()}
    entries, end = {}, 0
    for name, shape in shapes.items():
        offsets = [end, end := end + 2 * math.prod(shape)]
        entries[f"model.{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
    header = json.dumps(entries).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header)
    os.truncate(folder / "model.safetensors", 8 + len(header) + end)
    return folder


def test_a_model_that_cannot_fit_is_refused_from_its_header(page, small, toy, hub, tmp_path):
    large = hub.models["org/large"] = hollow_llama(tmp_path / "large", small, layers=56)
    load(page, toy)
    pick(page, large, "Open a folder")
    assert "too large for a tab: its weights take 3.70 GiB" in outcome(page)
    download(page, "org/large")
    assert "too large for a tab" in outcome(page)
    assert hub.sent["model.safetensors"] < (large / "model.safetensors").stat().st_size / 20
    finish(page)  # with the model that was there


def test_bad_files_are_explained(page, toy, tmp_path):
    (tmp_path / "a.gguf").write_bytes(b"GGUF\3\0\0\0\1")
    (tmp_path / "b.gguf").write_bytes(b"")
    cut = shutil.copytree(toy, tmp_path / "cut")
    os.truncate(cut / "model.safetensors", 100_000)
    for files, cause in [
        ([tmp_path / "a.gguf"], "a.gguf: the file is cut off inside its header"),
        ([tmp_path / "a.gguf", tmp_path / "b.gguf"], "Pick just one of a.gguf, b.gguf."),
        ([toy / "config.json"], "There is no .gguf or .safetensors file"),
        ([toy / "model.safetensors"], "cannot open config.json"),
        ([toy / "model.safetensors", toy / "config.json"], "tokenizer.json"),
        (list(cut.iterdir()), "the file is cut off: tensor"),
    ]:
        pick(page, files)
        assert cause in outcome(page)
    assert page.locator("#model").text_content() == "No model yet"


def test_loading_can_be_stopped(page, small, toy):
    pick(page, [path for path in small.iterdir() if path.is_file()])
    page.get_by_role("button", name="Stop loading").click()
    expect(page.locator("#connection")).to_contain_text("Stopped.")
    load(page, toy)
    finish(page)
