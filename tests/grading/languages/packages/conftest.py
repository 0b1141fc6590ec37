import os
import socket
import threading
from itertools import count

import pytest

from grading.languages import registries, relay
from tests.grading.contexts import context_for
from tests.grading.languages.packages.registry import Registry


@pytest.fixture
def use_registry(monkeypatch, tmp_path):
    """Points the relay at an address for every registry, and away from the machine's own cache."""
    monkeypatch.setenv("FLAGPANEL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("npm_config_userconfig", os.devnull)
    monkeypatch.setattr(relay, "RETRY_PAUSES", ())

    def use(url):
        for name in registries.PUBLIC:
            monkeypatch.setenv(registries.setting(name), f"{url}/simple" if name == "pypi" else url)

    return use


@pytest.fixture(autouse=True)
def registry(use_registry):
    with Registry() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        use_registry(server.url)
        yield server
        server.shutdown()


@pytest.fixture
def closed_port():
    """An address that is ours, and that refuses every connection."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture
def submit(tmp_path):
    serial = count()
    return lambda files, **options: context_for(tmp_path / f"submission{next(serial)}", files, **options)


@pytest.fixture
def tripwire(tmp_path):
    """A file that code run outside the sandbox would make."""
    yield tmp_path / "ran"
    assert not (tmp_path / "ran").exists()
