"""Fixtures that all Python tests share."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("HULLWRIGHT_BUILD", ROOT / "build"))
CORPUS = Path(os.environ.get("HULLWRIGHT_CORPUS", ROOT.parent / "shared" / "corpus"))


@pytest.fixture(autouse=True)
def cache_dir(tmp_path_factory, monkeypatch):
    """Keeps tests out of the user's cache, and out of each other's."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("HULLWRIGHT_CACHE_DIR", str(folder))
    return folder


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip(f"no corpus at {CORPUS}")
    return CORPUS


@pytest.fixture(scope="session")
def corpus_sample():
    """Takes a few of a list, evenly spread, or all of it when HULLWRIGHT_FULL is set."""

    def take(items, count):
        items = list(items)
        return items if os.environ.get("HULLWRIGHT_FULL") else items[:: max(1, len(items) // count)][:count]

    return take


class Program:
    """The command line."""

    path = BUILD / "hullwright"

    def run(self, *arguments, **options):
        command = [self.path, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)

    def __call__(self, *arguments, **options):
        """Runs a command that must succeed, and returns its JSON report."""
        result = self.run(*arguments, "--json", **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def error(self, *arguments, status=1, **options):
        """Runs a command that must fail, and returns its message."""
        result = self.run(*arguments, **options)
        assert result.returncode == status, result.stderr
        return result.stderr


@pytest.fixture(scope="session")
def cli():
    return Program()
