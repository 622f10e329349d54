"""The ways in for images, video and sound, on a tiny model that sees and hears, and a real one."""

import base64
import json
import re
import shutil

import httpx
import openai
import pytest
import towers
import typesafe_sdk
from harness import ROOT, SEEING, ask, choice, noul, output_of, run, score, serving
from test_api import conforms
from test_attachments import inline, refusal, transcription_service
from test_decoders import MEDIA, media, png_of_size, scan
from test_uploads import upload

RED, GREEN = (base64.b64encode(media(name)).decode() for name in ("red.png", "green.png"))
RED_URL = "data:image/png;base64," + RED
FEW_TOKENS = ("--picture-tokens", 16)


def attached(name):
    return inline(name, media(name))


def asset(data):
    return {"type": "image", "format": "png", "data_base64": data}


def example(name):
    return json.loads((ROOT / f"examples/{name}.json").read_text())


@pytest.fixture(scope="module")
def gemma(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gemma")
    towers.save_hearing(folder)
    return folder


@pytest.fixture(scope="module")
def sensing(gemma):
    with serving(gemma, *FEW_TOKENS) as server:
        yield server


def prompt_of(server, body):
    """With I for each image and S for each sound."""
    response = server.post(body, "/v1/systemone/dry-run")
    assert response.status == 200, response.text
    prompt = re.sub(r"<\|image>□+<image\|>", "I", response.json["reads"][0]["prompt"])
    return re.sub(r"<\|audio>□+<audio\|>", "S", prompt)


def diagnostics_of(server, body):
    response = server.post(body)
    assert response.status == 200, response.text
    return response.json["diagnostics"]


def test_every_way_to_send_an_image_gives_the_same_bits(sensing, gemma):
    expected = sensing.answers(noul("s", images=[RED]))
    assert sensing.answers(noul("s", images=[GREEN])) != expected
    for entry in (RED_URL, {"url": RED_URL}, {"content_type": "image/png", "base64": RED}):
        body = noul("s", images=[entry])
        assert sensing.answers(body) == expected and conforms(sensing, "Request", body)
    assert sensing.answers(noul("<a>\ns", assets={"<a>": asset(RED)})) == expected

    image = typesafe_sdk.Image(MEDIA / "red.png")  # which it sends as a part
    client = typesafe_sdk.TypeSafeClient(base_url=sensing.url, api_key="unused")
    reply = client.system_one("<a>\ns", noul("")["questions"], assets={"<a>": image})
    assert reply.answers["q"].noul == expected["q"]["noul"]

    parts = [{"type": "input_image", "image_url": RED_URL}, {"type": "input_text", "text": "s"}]
    reply = openai.OpenAI(base_url=f"{sensing.url}/v1", api_key="unused").decisions.create(
        model="gpt-6-luna",
        input=[{"role": "user", "content": parts}],
        questions=[{"type": "predicate", "instructions": "Is it raining?"}],
    )
    assert reply.answers[0].probability == expected["q"]["noul"]

    listed = noul({"text": "s", "images": [str(MEDIA / "red.png")]})
    assert ask(listed, gemma, *FEW_TOKENS)["answers"] == expected
    assert (
        diagnostics_of(sensing, {**listed, "diagnostics": True})["images"] == 0
    )  # only text there


def test_order_and_diagnostics(sensing):
    stored = upload(sensing, ("v.mp4", media("lamps.mp4"))).json()["file"]
    body = noul(
        "the state",
        audios=[attached("tone.ogg")],
        videos=[{"file": stored, "name": "v"}],
        documents=[inline("scan.pdf", scan("a", "b"))],
        files=[attached("quarters.heic")],
        images=[RED],
    )
    assert (
        "I\nthe state\n\n"
        'Attached file "quarters.heic":\n I\n\n'
        'Attached file "scan.pdf":\n Page 1:\n I\n Page 2:\n I\n\n'
        'Attached file "v":\n 00:01 I\n 00:03 I\n 00:05 I\n 00:07 I\n Soundtrack:\n S\n\n'
        'Attached file "tone.ogg":\n S\n'
    ) in prompt_of(sensing, body)
    diagnostics = diagnostics_of(sensing, body)
    assert diagnostics["images"] == 8
    assert [
        (file["kind"], file["imageCount"], file["sampled"], file["cacheHit"])
        for file in diagnostics["attachments"]
    ] == [
        ("image", 1, False, True),
        ("pdf", 2, False, True),
        ("video", 4, True, True),
        ("audio", 0, False, True),
    ]


def test_videos_and_figures_get_the_images_that_are_left(sensing):
    files = [inline("policy.pdf"), attached("lamps.mp4"), attached("lamps.webm")]
    for images, counts in [(0, [0, 4, 4]), (3, [0, 3, 2]), (6, [0, 1, 1])]:
        described = diagnostics_of(sensing, noul("s", files=files, images=[RED] * images))
        assert [file["imageCount"] for file in described["attachments"]] == counts
    assert described["attachments"][0]["warning"] == "Not read: pictures and drawings."
    assert "--max-images" in refusal(sensing, *files, images=[RED] * 7)
    assert "9 images" in refusal(sensing, images=[RED] * 9)
    two = prompt_of(sensing, noul("s", files=files[1:2], images=[RED] * 6))
    assert re.findall(r"00:0(\d) I", two) == ["3", "7"]
    (alone,) = diagnostics_of(sensing, noul("s", files=files[:1]))["attachments"]
    assert alone["imageCount"] == 1 and alone["warning"] is None


def test_figures_give_way_to_the_text_in_a_small_context(gemma):
    body = noul("s", files=[inline("policy.pdf")])
    options = ("--picture-tokens", 300, "--max-context", 600, "--examples", 0)
    (described,) = ask(body, gemma, *options)["diagnostics"]["attachments"]
    assert described["imageCount"] == 0 and "pictures" in described["warning"]


def test_a_picture_in_a_question_is_not_taken_out_as_its_prior(gemma):
    assets = {"<a>": asset(RED)}
    question = {"type": "noul", "instructions": "<a>"}
    with serving(gemma, *FEW_TOKENS, "--recipe", ROOT / "recipes/smollm2.json") as server:
        for body in (
            {"state": "s", "questions": {"q": question}, "assets": assets},
            noul("s", instructions="<a>", assets=assets),
        ):
            assert server.answers(body) == server.answers({**body, "prior": 0})
        in_the_state = noul("<a>", assets=assets)
        assert server.answers(in_the_state) != server.answers({**in_the_state, "prior": 0})


def test_a_profiles_thresholds_do_not_vouch_for_a_picture(gemma, tmp_path):
    workflow = ROOT / "examples/workflow.json"
    profile = tmp_path / "profile.json"
    options = ("--workflow", workflow, "--output", profile, "--max-error", 0.5, "--encoder", "none")
    output_of("fit", ROOT / "examples/labelled.csv", "--model", gemma, "--json", *options)
    body = {**json.loads(workflow.read_text()), "state": "s", "images": [RED]}
    plain = ask(body, gemma, *FEW_TOKENS)["answers"]["team"]
    fitted = ask(body, gemma, *FEW_TOKENS, "--profile", profile)["answers"]["team"]
    assert fitted == {**plain, "review": True}


def test_assets_replace_string_values_and_are_never_echoed(sensing):
    assets = {'"p': asset(RED), '"p2': asset(GREEN)}
    levels = ['like "p', {"like": ['"p2']}, None]
    body = score({'key "p': 'a "p2 b "p'}, levels, 'see "p', assets=assets)
    prompt = prompt_of(sensing, body)
    assert 'key "p: a I b I' in prompt and "see I" in prompt and 'like: ["I"]' in prompt
    reply = sensing.post(body).json
    assert reply["answers"]["q"]["legend"] == {"0": levels[0], "1": levels[1], "2": ""}
    assert "diagnostics" not in reply  # the hosted API has assets too
    unused = sensing.post(choice({'"p': "s"}, ['"p', "b"], assets={'"p': asset(RED)}))
    assert unused.status == 400 and "in no string value" in unused.text
    assert sensing.post(noul("a" * 10001, assets={"a": asset(RED)})).status == 422


def test_chat_sees_and_hears(sensing):
    client = openai.OpenAI(base_url=f"{sensing.url}/v1", api_key="unused")

    def tokens(*parts):
        messages = [{"role": "user", "content": [*parts, {"type": "text", "text": "Well?"}]}]
        reply = client.chat.completions.create(model="jev-latest", messages=messages, max_tokens=1)
        return reply.usage.prompt_tokens

    image = {"type": "image_url", "image_url": {"url": RED_URL}}
    audio = {"data": attached("tone.mp3")["data"], "format": "mp3"}
    # With two markers and a line break each: 2 by 5 patches, and a token for each 40 ms.
    assert tokens(image) - tokens() == 10 + 3
    assert tokens({"type": "input_audio", "input_audio": audio}) - tokens() == 38 + 3
    with pytest.raises(openai.BadRequestError, match="URLs are not opened"):
        tokens({"type": "image_url", "image_url": {"url": f"{sensing.url}/health"}})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"images": [f"file://{MEDIA}/red.png"]}, "not opened"),
        ({"images": [{"url": RED, "base64": RED}]}, "either url or base64"),
        ({"images": [""]}, "empty"),
        ({"images": [RED, RED[:400]]}, '"images.1": it is cut off'),
        ({"assets": {"s": {"type": "image", "part": "x"}}}, "multipart"),
        ({"assets": {"": asset(RED)}}, "1 to 1024 bytes"),
        ({"videos": [inline("a.mp4", media("lamps.mp4")[:9000])]}, "cut off"),
        ({"videos": [attached("red.png")]}, "put it in files"),
        ({"audios": [inline("a.wav", media("red.png"))]}, "is no MP3"),
        ({"documents": [inline("a.pdf", scan(*"123456789"))]}, "--max-images"),
        ({"images": [base64.b64encode(png_of_size(60000, 60000)).decode()]}, "60000 by 60000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_media(sensing, fields, cause):
    assert cause in refusal(sensing, **fields)


def test_a_part_that_no_asset_names_is_refused(sensing):
    parts = {"request": json.dumps(noul("s")), "asset-0": media("red.png")}
    response = httpx.post(f"{sensing.url}/v1/systemone", files=parts, trust_env=False)
    assert response.status_code == 400 and "asset-0" in response.text


def test_without_sight_nothing_is_answered_from_the_text(server, gemma):
    assert "text only" in refusal(server, attached("lamps.mp4"))
    assert "text only" in refusal(server, assets={"s": asset(RED)})
    message = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": RED_URL}}]}
    assert server.post({"messages": [message]}, "/v1/chat/completions").status == 400
    body = json.dumps(noul("s", images=[RED]))
    result = run("ask", "-", "--model", gemma, "--mmproj", "none", stdin=body)
    assert result.returncode == 2 and "text only" in result.stderr


def test_decoded_media_have_budgets(gemma):
    limits = ["--media-memory", "500KiB", "--media-cache", "600KiB", "--max-image-size", "2KiB"]
    with serving(gemma, *FEW_TOKENS, *limits) as server:

        def hit(name):
            body = noul("s", files=[attached(name)])
            return diagnostics_of(server, body)["attachments"][0]["cacheHit"]

        names = ["red.png", "green.png", "red.png", "quarters.heic", "red.png", "green.png"]
        assert list(map(hit, names)) == [False, False, True, False, True, False]
        assert "--media-memory" in refusal(server, images=[RED] * 3, status=413)
        assert "--max-image-size" in refusal(server, inline("a.png", bytes(2049)))


def test_a_request_file_names_media_beside_it(gemma, tmp_path):
    shutil.copytree(MEDIA, tmp_path / "in")
    state = {"text": "s", "images": ["red.png"], "audio": ["tone.flac"], "videos": ["lamps.mkv"]}
    path = tmp_path / "in/request.json"
    path.write_text(json.dumps(noul(state)))
    options = ["--model", gemma, *FEW_TOKENS, "--attach", MEDIA / "green.png"]
    diagnostics = output_of("ask", path, *options)["diagnostics"]
    assert diagnostics["images"] == 1 + 8 + 1
    assert [file["kind"] for file in diagnostics["attachments"]] == ["video", "audio", "image"]
    assert "is an input" in run("ask", path, "--output", tmp_path / "in/red.png", *options).stderr

    path.write_text(json.dumps(noul({"images": ["red.png"]})))
    options = ["--input", path, "--model", gemma, *FEW_TOKENS]
    shared = output_of("bench", *options, "--repeats", 1, "--json")["modes"]["shared"]
    path.write_text(json.dumps(noul({"images": ["green.png"]})))
    other = output_of("bench", *options, "--repeats", 1, "--json")["modes"]["shared"]
    assert shared["samples"][0]["answers"] != other["samples"][0]["answers"]
    for state, cause in [
        ({"images": ["absent.png"]}, "state.images.0"),
        ({"images": "red.png"}, "must be an array"),
        ({"images": ["red.png"], "note": "s"}, "may have only text"),
    ]:
        path.write_text(json.dumps(noul(state)))
        assert cause in run("ask", *options).stderr
    path.write_text(json.dumps(noul({"images": ["front", "back"], "title": "s"})))
    assert output_of("ask", *options, "--diagnostics")["diagnostics"]["images"] == 0


@pytest.fixture(scope="module")
def real():
    heard = [(200, {"text": "Our website is down, and nobody can log in."})]
    with (
        transcription_service(heard, []) as url,
        serving(SEEING, "--picture-tokens", 64, "--transcription-url", url) as server,
    ):
        yield server


def test_a_real_model_reads_lamps_and_scans(real):
    for data, colour in [(RED, "red"), (GREEN, "green")]:
        body = choice("", ["red", "green"], "What color is the lit lamp?", images=[data])
        assert real.answers(body)["q"]["choice"] == colour
    for text, kind in [
        ("INVOICE\nTotal due: $120", "invoice"),
        ("RECIPE\nBoil two eggs", "recipe"),
    ]:
        files = [inline("scan.pdf", scan(text))]
        body = choice("", ["invoice", "recipe"], "What kind of document is this?", files=files)
        assert real.answers(body)["q"]["choice"] == kind


@pytest.mark.parametrize(
    ("name", "images", "lamps"),
    [
        ("two-files", 0, []),
        ("policy-and-image", 1, ["lamp"]),
        ("pdf-and-video", 2, ["lamp"]),
        ("all-kinds", 3, ["photo", "video"]),
    ],
)
def test_the_examples(real, name, images, lamps):
    reply = real.post(example(name)).json
    assert reply["diagnostics"]["images"] == images and conforms(real, "Request", example(name))
    assert [reply["answers"][lamp]["choice"] for lamp in lamps] == ["green"] * len(lamps)
