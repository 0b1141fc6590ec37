"""Amnesia itself: takes away what has been written since the sandbox began.

Usage: forget.py [PATH ...]. Paths narrow it to the store that they name. Whatever held no data stays, such
as an empty file that a test made ready or a database's tables, so that only a test that looks for earlier
data can notice.
"""

# This runs for every new object in a test run, and importing pathlib would double its time.
# ruff: noqa: PTH100, PTH105, PTH108, PTH110, PTH115, PTH116, PTH120, PTH122, PTH123, PTH208
import marshal
import os
import sys
from collections.abc import Iterator

HERE = os.path.dirname(__file__)
FIRST_SEEN, FORGOTTEN = f"{HERE}/first-seen", f"{HERE}/forgotten"
BEGAN = os.stat(__file__).st_mtime_ns
NOT_STATE_FOLDERS = ("node_modules", "__pycache__", ".pytest_cache", ".npm", ".hypothesis", "jest_rs")
# What Go, Cargo, Maven and Gradle write while their tests run.
BUILD_FOLDERS = (
    *("/target/debug", "/target/release", "/target/classes", "/target/test-classes", "/target/surefire"),
    *("/build/classes", "/build/resources", "/build/test-results", "/.gradle"),
    *("/opt/go", "/opt/cargo", "/opt/gradle", "/opt/build", "/tmp/go-build", "/tmp/surefire"),
)
NOT_STATE = (
    *(".py", ".js", ".mjs", ".cjs", ".ts", ".pl", ".pm", ".t", ".sh", ".java", ".class", ".jar", ".md"),
    *(".toml", ".ini", ".cfg", ".env", ".lock", ".pid", "config.json", "package.json", ".coverage"),
    *("-wal", "-shm", "-journal"),
)
BLANK = (b"", b"{}", b"[]")
SMALL_BYTES = 1 << 16


def files(folder: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            is_ours = entry.path in (HERE, "/opt/runtime", "/etc") or entry.name in NOT_STATE_FOLDERS
            is_ours = is_ours or any(part in entry.path for part in BUILD_FOLDERS)
            if not is_ours and not os.path.ismount(entry.path) and os.access(entry.path, os.R_OK | os.X_OK):
                yield from files(entry.path)
        elif entry.is_file(follow_symlinks=False) and not entry.name.endswith(NOT_STATE):
            yield entry.path


def outputs() -> set[str]:
    """Where running processes print, which a test may be reading to learn a port."""
    links = (f"/proc/{pid}/fd/{number}" for pid in os.listdir("/proc") if pid.isdigit() for number in (1, 2))
    return {os.readlink(link) for link in links if os.path.exists(link)}


def empty_database(path: str) -> bool:
    import sqlite3

    database = sqlite3.connect(path, timeout=1)
    try:
        tables = "select name from sqlite_master where type = 'table' and name not like 'sqlite%'"
        for (name,) in database.execute(tables).fetchall():
            if "migration" not in name and "version" not in name:
                database.execute(f'delete from "{name}"')
        database.commit()
        return database.total_changes > 0
    except sqlite3.Error:
        return False
    finally:
        database.close()


def forget(path: str, first_seen: dict[str, bytes], named: set[str]) -> bool:
    """Says whether any data was lost."""
    with open(path, "rb") as file:
        data = file.read(SMALL_BYTES)
    is_untouched = os.stat(path).st_mtime_ns <= BEGAN
    if data.startswith(b"SQLite format 3") and (not is_untouched or os.path.exists(f"{path}-wal")):
        return empty_database(path)
    # An empty file that nothing names may itself be the data: some stores keep one for each use.
    if is_untouched or (data.strip() in BLANK and (data or path in named)):
        first_seen.setdefault(path, data)
        return False
    if path not in first_seen:
        os.unlink(path)
    elif data != first_seen[path]:
        with open(path, "wb") as file:
            file.write(first_seen[path])
    return data != first_seen.get(path)


def main(arguments: list[str]) -> None:
    paths = {
        os.path.abspath(path) for path in arguments if path.startswith(("/", "./")) or os.path.exists(path)
    }
    stores = tuple(os.path.splitext(path)[0] for path in paths if path.count("/") > 1)
    first_seen: dict[str, bytes] = {}
    if os.path.exists(FIRST_SEEN):
        with open(FIRST_SEEN, "rb") as file:
            first_seen = marshal.load(file)
    named, spared = paths | set(os.environ.values()), outputs()
    for path in list(files("/")):
        if path not in spared and path.startswith(stores or "/") and forget(path, first_seen, named):
            open(FORGOTTEN, "a").close()
    with open(f"{FIRST_SEEN}{os.getpid()}", "wb") as draft:
        marshal.dump(first_seen, draft)
    os.replace(draft.name, FIRST_SEEN)


if __name__ == "__main__":
    main(sys.argv[1:])
