"""The real settings, over a data folder that lasts as long as the test process."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

# A temporary folder of its own, or a test that travels in time would sweep up other processes' scratch.
tempfile.tempdir = tempfile.mkdtemp(prefix="flagpanel-test-")
Path(tempfile.tempdir).chmod(0o1777)
atexit.register(shutil.rmtree, tempfile.tempdir, ignore_errors=True)

os.environ["FLAGPANEL_DATA_DIR"] = tempfile.mkdtemp()
os.environ["DATABASE_URL"] = os.environ.get(
    "FLAGPANEL_TEST_DATABASE_URL", f"sqlite:///{os.environ['FLAGPANEL_DATA_DIR']}/flagpanel.sqlite3"
)
os.environ["FLAGPANEL_RUNTIMES"] = "host"  # a test that wants a download says so
os.environ["FLAGPANEL_REPAIRS"] = "false"  # and so does one that wants to wait for a search
os.environ["FLAGPANEL_GIT_HOSTS"] = "127.0.0.1:1"  # so that no test can reach a real host
for inherited in (
    "REDIS_URL",
    "EMAIL_URL",
    "FLAGPANEL_URL",
    "FLAGPANEL_GIT_TOKENS",
    "FLAGPANEL_WEBHOOK_NETWORKS",
):
    os.environ.pop(inherited, None)

from flagpanel.settings import *  # noqa: E402, F403
from flagpanel.settings import DATA_DIR, DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, not memory, so that worker processes can open it too.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # no test cuts the power
WHITENOISE_AUTOREFRESH = True  # or each new test client indexes every static file
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
