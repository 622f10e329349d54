"""What `cmake --install` leaves, and the README's own commands."""

import gzip
import json
import os
import re
import shutil
import socket
import subprocess
import sys

import pytest
from harness import BUILD, DEFAULT, ROOT, SMALL, ask, choice
from huggingface_hub.constants import HF_HUB_CACHE


def shell(script, **options):
    result = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    shell(f"cmake --install {BUILD} --prefix {folder}")
    return folder


def test_the_cpp_example_builds_against_the_installed_tree(prefix, toy, tmp_path):
    example = prefix / "share/doc/sayso/examples/cpp"
    shell(f"cmake -S {example} -B . -G Ninja -DCMAKE_PREFIX_PATH={prefix} && ninja", cwd=tmp_path)
    name, share = shell(f"XDG_CACHE_HOME=. ./triage {toy} Hello", cwd=tmp_path).rsplit(" ", 1)
    options = ["billing", "sales", "technical support"]
    answer = ask(choice("Hello", options, "Which team should take this?"), toy)["answers"]["q"]
    assert name == answer["choice"]
    assert float(share) == pytest.approx(answer["probabilities"][name], rel=1e-5)
    missing = subprocess.run([tmp_path / "triage", "/none", ""], capture_output=True, text=True)
    assert missing.returncode == 1 and "/none" in missing.stderr


def test_the_library_has_the_constructors_of_media(prefix):
    assert "sayso::Medium::Medium(" in shell(f"nm -DC --defined-only {prefix}/lib*/libsayso.so")


def test_the_manual_page_has_every_option(prefix):
    page = gzip.decompress((prefix / "share/man/man1/sayso.1.gz").read_bytes()).decode()
    for section in page.replace("\\-", "-").split('.SH "sayso ')[1:]:
        listed = shell(f"{prefix}/bin/sayso {section.split(chr(34))[0]} --help")
        flags = set(re.findall(r"^ +(--[a-z0-9-]+)", listed, re.M)) - {"--config"}
        assert flags and flags == set(re.findall(r"^\.B \\&(--\S+)", section, re.M))


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("b", "batch bench"),
        ("serve --po", "--port"),
        ("ask --precision ''", "int8 f32"),
        ("ask a", ""),
    ],
)
def test_completion(prefix, line, offered):
    script = f"""source {prefix}/share/bash-completion/completions/sayso
        COMP_WORDS=(sayso {line}) && COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _sayso sayso "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}" """
    assert shell(script).split() == offered.split()


def test_the_readmes_commands_and_snippets_run(python_package, tmp_path):
    """With the smallest model in place of the default one, and on a free port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "build").symlink_to(BUILD)
    env = {**os.environ, "SAYSO_MODEL": SMALL, "SAYSO_PORT": port, "PYTHONPATH": python_package}
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    assert {language for language, _ in blocks} == {"sh", "python"}
    for language, code in blocks:
        if code.startswith("make"):  # `make test` is what runs this, and test_packages.py the rest
            shell(code.replace("make", "make --dry-run"), cwd=ROOT)
            assert json.loads(shell(f"make -s -o all demo BUILD={BUILD}", cwd=ROOT, env=env))[
                "answers"
            ]
        elif language == "python":
            (tmp_path / "snippet.py").write_text(code.replace(DEFAULT, SMALL))
            assert shell(
                f"XDG_CACHE_HOME=. HF_HUB_CACHE={HF_HUB_CACHE} {sys.executable} snippet.py",
                cwd=tmp_path,
                env=env,
            )
        else:
            patient = (
                "curl() { command curl --fail --retry 60 --retry-delay 1 --retry-connrefused $@; }"
            )
            shell(
                f"trap 'jobs -p | xargs -r kill' EXIT; {patient}\n{code.replace('5000', port)}",
                cwd=tmp_path,
                env=env,
            )
    assert len((tmp_path / "answered.csv").read_text().splitlines()) > 5
