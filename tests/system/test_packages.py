"""Each way to install. These compile Sayso."""

import json
import os
import sys

import pandas as pd
import pytest
import tickets
from harness import BUILD, ROOT, SEEING, TICKET, ask
from test_installed import shell

pytestmark = pytest.mark.slow
ANSWER = "import json, sys, sayso; body = json.load(sys.stdin); " + (
    "engine = sayso.Engine.from_pretrained(sys.argv[1], cache_dir='packed'); "
    "print(json.dumps(engine.decide(body['state'], body['questions']).json))"
)


def check_command(sayso, model, folder):
    for example in ("ticket", "two-files"):
        body = json.loads((ROOT / f"examples/{example}.json").read_text())
        reply = shell(f"{sayso} ask - --model {model}", input=json.dumps(body), cwd=folder)
        assert json.loads(reply)["answers"] == ask(body, model)["answers"]


def check_environment(requirement, model, folder):
    shell(f"{sys.executable} -m venv venv && venv/bin/pip install -q {requirement}", cwd=folder)
    check_command("venv/bin/sayso", model, folder)
    reply = shell(f'venv/bin/python -c "{ANSWER}" {model}', input=json.dumps(TICKET), cwd=folder)
    assert json.loads(reply) == ask(TICKET, model)
    return next(folder.glob("venv/lib/*/site-packages/sayso"))


def check_decoders(sayso, folder):
    example = ROOT / "examples/pdf-and-video.json"
    picture = ROOT / "examples/policy-and-image.json"
    photo = ROOT / "tests/data/media/quarters.heic"
    for given in (example, f"{picture} --attach {photo}"):
        options = f"ask {given} --model {SEEING} --picture-tokens 64"
        theirs, built = (
            shell(f"{name} {options}", cwd=folder) for name in (sayso, BUILD / "sayso")
        )
        assert json.loads(theirs)["answers"] == json.loads(built)["answers"]


def test_the_debian_package(dist, small, tmp_path):
    (package,) = dist.glob("*.deb")
    shell(f"apt-get install --simulate {package} && dpkg-deb -x {package} .", cwd=tmp_path)
    check_command("usr/bin/sayso", small, tmp_path)
    check_decoders("usr/bin/sayso", tmp_path)
    needs = shell(f"dpkg-deb -f {package} Depends")
    assert all(name in needs for name in ("libvips", "libavformat", "libpoppler", "libcurl"))


def test_the_wheel_carries_its_libraries(dist, small, tmp_path):
    package = check_environment(next(dist.glob("*.whl")), small, tmp_path)
    check_decoders("venv/bin/sayso", tmp_path)
    linked = shell(f"ldd {package}/*.so {package}/bin/sayso* {package}/bin/vips/*/*/*.so")
    outside = {line.split()[0] for line in linked.splitlines() if "=> /lib" in line}
    assert "not found" not in linked
    assert not [
        name for name in outside if name.startswith(("libvips", "libav", "libcurl", "libheif"))
    ]


def test_pip_installs_from_git(small, tmp_path):
    check_environment(f"git+file://{ROOT}", small, tmp_path)


ON_RAY = """
import os, runpy, sys
import pandas, ray, sayso

example, model = sys.argv[1:]
questions = runpy.run_path(example)["QUESTIONS"]
texts = pandas.read_parquet("in")["text"]
replies = sayso.Engine.from_pretrained(model).decide_many(texts, questions)
pandas.DataFrame({"text": texts, "team": [r["team"].choice for r in replies],
                  "confidence": [r["team"].confidence for r in replies]}).to_parquet("alone")

# A worker that has answered one batch dies in the middle of its second, once.
def sabotage():
    plain, calls = sayso.Engine.decide_many, []
    def decide_many(*arguments):
        calls.append(plain(*arguments))
        if len(calls) == 2 and not os.path.exists(killed):
            os.mkdir(killed)
            os.kill(os.getpid(), 9)
        return calls[-1]
    sayso.Engine.decide_many = decide_many

killed = os.path.abspath("killed")
ray.init(num_cpus=4, include_dashboard=False, runtime_env={"worker_process_setup_hook": sabotage})
sys.argv = [example, "in", "out", model]
runpy.run_path(example, run_name="__main__")
"""


def test_ray_gives_the_same_bits_also_when_a_worker_is_killed(python_package, toy, tmp_path):
    texts = [row["state"] for row in tickets.rows(3, 800)]
    (tmp_path / "in").mkdir()
    for part in range(8):
        pd.DataFrame({"text": texts[part::8]}).to_parquet(tmp_path / f"in/{part}.parquet")
    (tmp_path / "job.py").write_text(ON_RAY)
    env = {
        **os.environ,
        "PYTHONPATH": python_package,
        "RAY_USAGE_STATS_ENABLED": "0",
        "XDG_CACHE_HOME": tmp_path,
    }
    shell(f"{sys.executable} job.py {ROOT}/examples/on_ray.py {toy}", cwd=tmp_path, env=env)
    assert (tmp_path / "killed").exists()
    alone, spread = (
        sorted(pd.read_parquet(tmp_path / name).values.tolist()) for name in ("alone", "out")
    )
    assert spread == alone and len(alone) == 800
