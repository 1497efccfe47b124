import ast
import re
import subprocess
import sys

import pytest
from support import ROOT

MAY_IMPORT = {
    "core": set(),
    "video": {"core"},
    "distill": {"core", "video"},
    "adapters": {"core"},
    "deploy": {"core", "adapters"},
    "search": {"core", "video", "adapters", "deploy"},
    "eval": {"core", "video", "adapters", "deploy", "search"},
    "recipes": {"core", "video", "distill", "adapters", "deploy", "search", "eval"},
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_below_it(package):
    nodes = [
        node for path in (ROOT / package).rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))
    ]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported = {f"{name}.".split(".")[1] for name in names if name.startswith("clipglot")}
    assert imported
    assert imported <= MAY_IMPORT[package] | {package}


def test_help_does_not_import_torch():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "clipglot", "--help"], capture_output=True, text=True
    )
    assert "embed" in done.stdout
    assert "clipglot.cli.main" in done.stderr
    assert not re.search(r"\b(torch|numpy)\b", done.stderr)
