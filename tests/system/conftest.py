import os
import shutil
import subprocess

import harness
import pytest
import tickets
import tiny


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    for name in [name for name in os.environ if name.startswith("SAYSO_")]:
        del os.environ[name]
    packed = tmp_path_factory.mktemp("packed")
    os.environ["SAYSO_CACHE_DIR"] = str(packed)
    os.environ["SAYSO_UPLOAD_DIR"] = str(packed / "uploads")
    os.environ["SAYSO_DEVICE"] = "cpu"
    yield
    shutil.rmtree(packed)


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("on_gpu_too"):
        slow = marker.kwargs.get("slow") and not harness.HAS_GPU
        on_gpu = pytest.param("cuda", marks=[pytest.mark.slow] if slow else [])
        metafunc.parametrize("device", ["cpu", on_gpu], indirect=True)


@pytest.fixture(autouse=True)
def device(request, monkeypatch):
    if getattr(request, "param", "cpu") == "cuda":
        monkeypatch.setenv("SAYSO_DEVICE", "cuda")
        if not harness.HAS_GPU:
            request.getfixturevalue("emulated")


@pytest.fixture
def emulated(monkeypatch):
    """The programs get an emulated GPU."""
    monkeypatch.setattr(harness, "SAYSO", harness.BUILD / "emulated/sayso")
    monkeypatch.setattr(harness, "PROBE", harness.BUILD / "emulated/probe")


@pytest.fixture(scope="session")
def small(own_settings):
    """The folder of the smallest real model."""
    return harness.pull(harness.SMALL)


@pytest.fixture(scope="session")
def encoder(own_settings):
    return harness.pull(harness.ENCODER)


@pytest.fixture(scope="session")
def toy(tmp_path_factory, small):
    """A random Llama with the real tokenizer, for tests that need no sensible answers."""
    folder = tmp_path_factory.mktemp("toy")
    tiny.save(folder, "llama", tokenizer=small, vocab_size=49152, max_position_embeddings=8192)
    return folder


@pytest.fixture(scope="session")
def python_package(tmp_path_factory):
    """The folder from which the package can be imported."""
    folder = tmp_path_factory.mktemp("python")
    install = ["cmake", "--install", harness.BUILD, "--component", "python", "--prefix", folder]
    subprocess.check_output(install)
    return folder


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    """The Debian package and the wheel, from a clone that is gone before they are used."""
    folder = tmp_path_factory.mktemp("packages")
    script = f"""git clone -q {harness.ROOT} clone && ln -s {harness.ROOT}/.venv clone
        make -C clone -o .venv/installed deb wheel && mv clone/dist . && rm -rf clone"""
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True)
    return folder / "dist"


@pytest.fixture(scope="session")
def server(toy):
    with harness.serving(toy) as running:
        yield running


@pytest.fixture
def batch(toy, tmp_path):
    """Runs `sayso batch` with the toy and the workflow.json in tmp_path."""
    workflow = tickets.write_workflow(tmp_path)

    def command(*arguments):
        return ["batch", *map(str, arguments), "--workflow", workflow, "--model", toy]

    def runner(*arguments, code=0, **options):
        result = harness.run(*command(*arguments), **options)
        assert result.returncode == code, result.stderr
        return result

    runner.command = lambda *arguments: [harness.SAYSO, *command(*arguments)]
    return runner
