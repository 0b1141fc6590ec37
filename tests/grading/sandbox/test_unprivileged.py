"""Root and other users build the sandbox differently, so a run as root repeats the tests as nobody."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
NOBODY = 65534
NEEDED = (HERE.parents[2], Path(sys.prefix), Path(sys.base_prefix))


def view_of_the_checkout():
    """In a mount namespace of its own, an open folder stands in for each closed one above what is needed."""
    closed = {up for path in NEEDED for up in path.parents if not up.stat().st_mode & stat.S_IXOTH}
    covers = [word for folder in sorted(closed) for word in ("--tmpfs", folder)]
    binds = [word for path in NEEDED for word in ("--dir", path, "--ro-bind", path, path)]
    return ["bwrap", "--dev-bind", "/", "/", "--die-with-parent", *covers, *binds]


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests are running unprivileged already")
def test_all_of_it_holds_for_an_ordinary_user():
    drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    files = [HERE / f"test_{name}.py" for name in ("isolation", "limits", "box")]
    tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *files]
    environment = {"PATH": os.environ["PATH"], "HOME": "/nonexistent"}
    run = subprocess.run(
        [*view_of_the_checkout(), *drop, *tests], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
