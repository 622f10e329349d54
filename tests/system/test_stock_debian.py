"""The packages in a stock Debian 12, which has neither GCC 16 nor its libraries."""

import json
import os
import shutil

import pytest
from harness import ROOT, TICKET, ask, choice
from test_installed import shell
from test_packages import ANSWER

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot need root"),
]
INSTALL = "apt-get install -y -qq --no-install-recommends >/dev/null"
# The future, the exception and the stop token each pass between two versions of libstdc++.
STOPPED = """
#include <sayso/engine.h>
#include <iostream>
int main() {
  sayso::Engine engine("/model");
  std::stop_source stop;
  std::string state;
  for (int i = 0; i < 2000; ++i) state += " word";
  auto reply = engine.start({state, {{"q", sayso::QuestionType::noul, "Why?"}}}, stop.get_token());
  stop.request_stop();
  try { reply.get(); } catch (const std::exception& error) { std::cout << error.what(); }
}
"""


@pytest.fixture(scope="module")
def inside(dist, small, tmp_path_factory):
    """Runs a script in the new root, which has the packages in /dist and a model in /model."""
    root = tmp_path_factory.mktemp("debian")
    shell(f"debootstrap --variant=minbase bookworm {root}")
    for name, source in {"dist": dist, "model": small, "examples": ROOT / "examples"}.items():
        shutil.copytree(source, root / name)
    clean = "env -i HOME=/root PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive"
    enter = (
        f'unshare --fork --pid --mount-proc={root}/proc chroot {root} {clean} bash -ec "$SCRIPT"'
    )
    yield lambda script, **options: shell(enter, env={**os.environ, "SCRIPT": script}, **options)
    shutil.rmtree(root)


def check_answers(inside, sayso, model):
    policy = ROOT / "tests/data/documents/policy.pdf"
    inside(f"base64 -d > {policy.name}", input=shell(f"base64 {policy}"))
    for theirs, ours in (("", []), (f"--attach {policy.name}", ["--attach", policy])):
        reply = inside(f"{sayso} ask examples/ticket.json --model /model {theirs}")
        assert json.loads(reply)["answers"] == ask(TICKET, model, *ours)["answers"]


def test_the_wheel(inside, small):  # first, since the Debian package brings many libraries
    inside(f"{INSTALL} python3-venv libexpat1 libglib2.0-0 libxext6 libxrender1")
    inside("python3 -m venv venv && venv/bin/pip install -q --no-index dist/*.whl")
    check_answers(inside, "venv/bin/sayso", small)
    reply = inside(f'venv/bin/python -c "{ANSWER}" /model', input=json.dumps(TICKET))
    assert json.loads(reply)["answers"] == ask(TICKET, small)["answers"]


def test_the_debian_package_and_its_library(inside, small):
    inside(f"{INSTALL} /dist/*.deb")
    check_answers(inside, "sayso", small)

    inside(f"{INSTALL} cmake g++ make; cmake -S examples/cpp -B triage; make -C triage")
    assert inside("g++ -dumpversion") == "12\n"
    asked = choice("Hi", ["billing", "sales", "technical support"], "Which team should take this?")
    assert inside("triage/triage /model Hi").startswith(ask(asked, small)["answers"]["q"]["choice"])
    assert inside("triage/triage /none Hi 2>&1 || echo $?").endswith("[:file.gguf]\n1\n")
    stopped = inside("g++ -std=c++20 -x c++ - -lsayso && ./a.out", input=STOPPED)
    assert stopped == "the request was cancelled"
