import time
from contextlib import suppress


def wait_until(condition, *, seconds=120, ignoring=()):
    """The bound only ends a test that hangs; it is far above what a slow machine needs."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(ignoring):
            if result := condition():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"{condition} did not hold within {seconds} s")
