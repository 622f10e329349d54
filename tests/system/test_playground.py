"""The page in Chromium, against a real server."""

import json
import os
import subprocess
import sys
import wave
from urllib.request import urlopen

import pytest
from harness import SEEING, TICKET, output_of, serving, wait_until
from playwright.sync_api import expect, sync_playwright

MARKUP = "<img src=x onerror=window.hacked=1><b>'\"$(touch x)\\"
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    microphone = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium", args=microphone)


@pytest.fixture(scope="module")
def served(small):
    with serving(small) as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens a server's page. It must then raise no error, and ask nothing of any other host."""
    context = browser.new_context(reduced_motion="reduce")
    faults = []

    def open_page(server, **size):
        page = context.new_page()
        if size:
            page.set_viewport_size(size)
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(server.url) or faults.append(r.url))
        page.goto(server.url)
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture
def page(visit, served):
    page = visit(served)
    expect(page.locator("#model.ready")).to_be_visible()
    return page


def set_json(page, body):
    page.get_by_role("tab", name="JSON").click()
    page.locator("#json").fill(body if isinstance(body, str) else json.dumps(body))
    page.get_by_role("tab", name="Form").click()


def body_of(page):
    return json.loads(page.locator("#json").input_value())


def finish(page, button="Decide", outcome="Done."):
    page.get_by_role("button", name=button).click()
    expect(page.locator("#status")).to_have_text(outcome)


def reply_of(page):
    return json.loads(page.locator("#reply pre").text_content())


def test_every_preset_is_answered_as_the_api_answers_it(page, served):
    sizes = []
    for preset in page.locator("#presets button").all():
        preset.click()
        finish(page)
        answers = served.answers(body_of(page))
        assert reply_of(page)["answers"] == answers
        assert page.locator("#answers h3").all_text_contents() == list(answers)
        first = next(iter(answers.values()))
        top = page.locator("#answers .picked").first
        assert top.locator("bdi").text_content() == first["choice"]
        assert (
            top.locator(".number").text_content() == f"{max(first['probabilities'].values()):.1%}"
        )
        sizes.append(len(answers))
    assert sizes == [4, 28, 2, 2, 2]


def test_the_form_and_the_json_stay_in_step(page):
    questions = {
        "__proto__": {"type": "noul", "instructions": {"a": [1]}, "criteria": {"true": "wet"}},
        "size": {"type": "score", "instructions": "Two\nlines", "criteria": ["small", "a\nb"]},
    }
    body = {"state": {"order": 12345678901234567890}, "questions": questions, "prior": 0}
    set_json(page, body)
    assert "12345678901234567890" in page.locator("#state").input_value()
    page.get_by_label("Level", exact=True).first.fill("tiny")
    questions["size"]["criteria"][0] = "tiny"
    assert body_of(page) == body

    kind = page.get_by_label("Type").last
    for name in ("choice", "noul", "independent"):
        kind.select_option(name)
    assert list(body_of(page)["questions"]["size"]["criteria"]) == ["tiny", "a\nb"]


def test_errors_are_shown_in_place(page):
    cards = page.locator("#questions .card")
    cards.nth(1).get_by_label("Id").fill("team")
    expect(cards.nth(1).locator(".error")).to_contain_text("Another question")
    cards.nth(1).get_by_label("Id").fill("down")
    cards.nth(1).get_by_label("Question", exact=True).fill("")
    finish(page, outcome="Refused.")
    expect(cards.nth(1).locator(".error")).to_contain_text("needs instructions")

    set_json(page, '{"state": ')
    page.get_by_role("button", name="Decide").click()
    expect(page.locator("#json-error")).to_be_visible()
    set_json(page, {**TICKET, "temperature": -1})
    finish(page, outcome="Refused.")
    expect(page.locator("#error")).to_contain_text("temperature")


def test_near_ties_are_marked(page):
    for temperature, ties in ((100, 3), (0.01, 0)):
        set_json(page, {**TICKET, "temperature": temperature})
        finish(page)
        assert page.get_by_text("near tie").count() == ties


def test_markup_stays_text_everywhere(page, served, tmp_path):
    options = {MARKUP: MARKUP, "true": None}
    question = {"type": "choice", "instructions": MARKUP, "criteria": options}
    set_json(page, {"state": MARKUP + "\nJSON\n", "questions": {MARKUP: question}})
    name = "<img src=x onerror=window.hacked=1>.txt"
    page.locator("#picker").set_input_files({"name": name, "mimeType": "", "buffer": b"<b>note"})
    expect(page.locator("#files")).to_contain_text(name)
    finish(page, "Race generation")
    page.get_by_role("tab", name="Code").click()
    for panel in ("answers", "race", "prompt"):
        assert MARKUP in page.locator(f"#{panel}").text_content()
    assert page.locator("main img, main b").count() == 0 and not page.evaluate("window.hacked")

    curl, python, workflow = page.locator("#code pre").all_text_contents()
    answers = reply_of(page)["answers"]
    run = {"cwd": tmp_path, "stderr": subprocess.DEVNULL}
    assert json.loads(subprocess.check_output(["bash", "-c", curl], **run))["answers"] == answers
    assert json.loads(subprocess.check_output([sys.executable, "-c", python], **run)) == answers
    assert list(tmp_path.iterdir()) == []
    assert json.loads(workflow) == {"questions": {MARKUP: question}}


def test_the_prompt_is_the_one_that_was_read(page, served, small):
    finish(page)
    reads = output_of("ask", "-", "--explain", "--model", small, stdin=json.dumps(body_of(page)))
    firsts = {r["question"]: r["prompt"] for r in reversed(reads["reads"]) if "prior" not in r}
    assert page.locator("#prompt pre").all_text_contents() == [firsts[q] for q in reads["answers"]]
    assert page.locator("#prompt mark").nth(1).text_content().startswith("Is a service down?")


def test_the_race_shows_what_the_api_compares(page):
    finish(page, "Race generation")
    comparison = reply_of(page)["comparison"]
    assert page.locator(".lane pre").last.text_content() == comparison["generated"]["text"]
    rows = page.locator("#race tbody tr td:first-child").all_text_contents()
    assert rows == ["team", "outage", "urgency", "mentions.call", "mentions.refund"]
    assert page.locator("#race .notice").count() == (not comparison["generated"]["valid"])


def test_cancel_stops_the_work(page, served):
    set_json(page, {**TICKET, "state": "rain and more " * 2400})
    before = served.metric("tokens_computed_total")
    page.get_by_role("button", name="Decide").click()
    wait_until(lambda: served.metric("tokens_computed_total") > before)
    page.keyboard.press("Escape")
    expect(page.locator("#status")).to_have_text("Cancelled.")
    wait_until(lambda: served.metric("jobs_running") == 0)
    assert served.metric("tokens_computed_total") < before + 7200


def test_by_keyboard_alone(page):
    def tab_to(label):
        for _ in range(80):
            page.keyboard.press("Tab")
            if (
                page.evaluate("(e => e.ariaLabel ?? e.textContent)(document.activeElement)")
                == label
            ):
                return
        pytest.fail(f"Tab never reaches {label}")

    tab_to("Remove this question")
    page.keyboard.press("Enter")
    tab_to("Add a question: One of")
    page.keyboard.press("Enter")
    page.keyboard.type("Who wrote it?")
    tab_to("+ Option")
    page.keyboard.press("Enter")
    page.keyboard.type("a shop")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#status")).to_have_text("Done.")
    answers = reply_of(page)["answers"]
    assert list(answers) == ["outage", "urgency", "mentions", "q4"]
    assert "a shop" in answers["q4"]["probabilities"]
    tab_to("Answers")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("button", name="Copy curl")).to_be_visible()


def test_it_fits_a_phone(visit, served):
    page = visit(served, width=360, height=700)
    set_json(page, {**TICKET, "questions": {"long" * 30: TICKET["questions"]["department"]}})
    finish(page, "Race generation")
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_key_is_asked_for(visit, toy):
    with serving(toy, "--api-key", "sesame") as server:
        page = visit(server)
        for key, sign in (("wrong", "#connection .error"), ("sesame", "#model.ready")):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.locator(sign)).to_be_visible()
        finish(page)
        page.get_by_role("tab", name="Code").click()
        curl, python, _ = page.locator("#code pre").all_text_contents()
        assert "sesame" not in curl + python
        for command in (["bash", "-c", curl], [sys.executable, "-c", python]):
            reply = subprocess.check_output(command, env={**os.environ, "SAYSO_API_KEY": "sesame"})
            assert b"probabilities" in reply


def test_a_dropped_picture_is_seen(visit):
    with serving(SEEING, "--picture-tokens", 64) as server:
        page = visit(server)
        question = {"type": "choice", "instructions": "What colour is the picture?"}
        question["criteria"] = dict.fromkeys(["red", "green", "blue"])
        set_json(page, {"state": "", "questions": {"colour": question}})
        expect(page.locator("#attach")).to_be_visible()
        dropped = page.evaluate_handle("""async () => {
            const canvas = new OffscreenCanvas(64, 64);
            Object.assign(canvas.getContext("2d"), {fillStyle: "green"}).fillRect(0, 0, 64, 64);
            const transfer = new DataTransfer();
            transfer.items.add(new File([await canvas.convertToBlob()], "swatch.png"));
            return transfer;
        }""")
        page.dispatch_event("#state", "drop", {"dataTransfer": dropped})
        expect(page.locator("#files")).to_contain_text("swatch.png")
        finish(page)
        expect(page.locator("#answers .verdict")).to_have_text("green")


def test_the_microphone_gives_a_wave_file(page):
    page.get_by_role("button", name="Record").click()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    page.wait_for_timeout(700)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#files")).to_contain_text("recording.wav")
    with page.expect_request("**/v1/systemone") as sent:
        finish(page, outcome="Refused.")  # this model does not hear
    with wave.open(urlopen(sent.value.post_data_json["files"][0]["data"])) as sound:
        assert (sound.getnchannels(), sound.getframerate()) == (1, 16000)
        assert any(sound.readframes(sound.getnframes()))


def test_compare_is_cold_and_gives_the_same_answers(served):
    answers = served.answers(TICKET)
    for _ in range(2):
        reply = served.post({**TICKET, "diagnostics": True}, "/api/compare").json
        assert reply["answers"] == answers
        assert reply["diagnostics"]["computed_tokens"] > 100
    generated = reply["comparison"]["generated"]
    assert "".join(piece["text"] for piece in generated["pieces"]) == generated["text"]
    times = [piece["ms"] for piece in generated["pieces"]] + [generated["ms"]]
    assert times == sorted(times)


def test_compare_claims_nothing_against_invalid_output(server):
    comparison = server.post(TICKET, "/api/compare").json["comparison"]
    assert comparison["generated"]["error"] and not comparison["generated"]["valid"]
    assert comparison["ratio"] is None and comparison["agreement"] is None
    assert [field["agrees"] for field in comparison["fields"]] == [None] * 3
    assert server.post({"state": "x"}, "/api/compare").status == 422
