"""A layer cannot include what is above it or beside it."""

import json
import re
import subprocess

import pytest
from harness import BUILD, ROOT


def can_include(layer, header):
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    command = next(e["command"] for e in entries if f"sayso_{layer}.dir" in e["output"])
    paths = re.findall(r"-I\S+", command)
    probe = f'#if !__has_include("{header}")\n#error\n#endif\n'
    done = subprocess.run(
        ["c++", *paths, "-E", "-xc++", "-"], input=probe.encode(), capture_output=True
    )
    return done.returncode == 0


@pytest.mark.parametrize(
    ("layer", "below", "beyond"),
    [
        ("runtime", "models/model.h", "request/field.h"),
        ("scorers", "runtime/plan.h", "engine/loading.h"),
        ("engine", "scorers/scorer.h", "fit/fit.h"),
        ("server", "wire/systemone.h", "rows/csv.h"),
        ("media", "request/field.h", "hub/http.h"),
        ("frontend", "fit/fit.h", "cli/command_line.h"),
    ],
)
def test_a_layer_sees_only_down(layer, below, beyond):
    assert can_include(layer, below) and not can_include(layer, beyond)


def test_no_include_goes_around_that():
    sources = [p for top in ("src", "apps", "include") for p in (ROOT / top).rglob("*.*")]
    includes = [name for p in sources for name in re.findall(r'#include "(.*)"', p.read_text())]
    assert len(includes) > 500 and not [name for name in includes if ".." in name]
