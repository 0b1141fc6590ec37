from random import Random
from tempfile import mkdtemp

import pytest

from grading.errors import GraderError, Refused
from grading.intake import limits, repositories, unpack
from grading.intake.addresses import parse
from tests.support.git_host import GitHost

WORK = {"main.py": "print(1)\n", "api/app.py": "print(2)\n", "api/README.md": "An API.\n"}
TOKEN = "planted-token"


@pytest.fixture
def fetch(git_host, tmp_path):
    def fetched(url, token="", **options):
        pinned = repositories.pin(parse(url, [git_host.host]), token)
        return repositories.fetch(pinned, tmp_path / mkdtemp(dir=tmp_path), token, **options)

    return fetched


def opened(fetched):
    received = unpack(fetched.archive, folder := fetched.archive.with_name("kept"))
    files = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    return files, [commit.subject for commit in received.history]


def test_a_commit_comes_whole_with_its_history_and_as_the_same_bytes_each_time(git_host, fetch):
    git_host.push("ada/work", WORK, message="Begin")
    url = git_host.push("ada/work", {".gitattributes": "main.py export-ignore\n"}, message="End")
    first = fetch(url)
    git_host.git("ada/work", "-c", "pack.compression=1", "repack", "-adFq")
    assert first.commit == git_host.git("ada/work", "rev-parse", "HEAD")
    assert opened(first) == ({*WORK, ".gitattributes"}, ["Begin", "End"])
    assert first.archive.read_bytes() == fetch(url).archive.read_bytes()


def test_a_link_may_lead_to_a_branch_a_tag_a_commit_a_folder_or_a_file(git_host, fetch):
    url = git_host.push("ada/work", WORK)
    git_host.push("ada/work", {"api/more.py": "print(3)\n"}, branch="fix/it")
    git_host.git("ada/work", "tag", "--annotate", "--message=Done", "v1", "fix/it")
    commit = git_host.git("ada/work", "rev-parse", "fix/it")
    assert opened(fetch(f"{url}/tree/fix/it/api"))[0] == {"app.py", "README.md", "more.py"}
    for page in ("releases/tag/v1", f"commit/{commit}", f"commit/{commit[:7]}"):
        assert repositories.pin(parse(f"{url}/{page}", [git_host.host])).commit == commit
    assert opened(fetch(f"{url}/blob/main/api/README.md"))[0] == set(WORK)
    assert opened(fetch(f"{url}/blob/main/api/README.md", lone_file=True))[0] == {"README.md"}


def test_what_is_missing_is_named(git_host, fetch):
    url = git_host.push("ada/work", WORK)
    for link, cause in {
        f"{url}s": "private or does not exist",
        f"{url}/tree/other": "no branch, tag or full commit id like “other”",
        f"{url}/tree/main/web": "no folder “web”",
        f"{url}/commit/{'1' * 40}": "no commit 1111111",
        git_host.push("ada/empty", {}): "is empty",
    }.items():
        with pytest.raises(Refused, match=cause):
            fetch(link)


def test_a_token_is_sent_only_where_it_is_needed_and_is_written_nowhere(git_host, fetch, tmp_path):
    fetch(git_host.push("ada/open", WORK), TOKEN)
    assert not any(password for _, password in git_host.requests)
    url, git_host.private["ada/work"] = git_host.push("ada/work", WORK), TOKEN
    for token in ("", "expired"):
        with pytest.raises(Refused, match="private or does not exist"):
            fetch(url, token)
    assert opened(fetch(url, TOKEN))[0] == set(WORK)
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert TOKEN.encode() not in written
    assert b"Authorization" not in written


def test_a_redirect_is_followed_only_on_the_same_host(git_host, fetch, tmp_path):
    git_host.moved["ada/old"] = git_host.push("ada/work", WORK) + ".git"
    old = f"https://{git_host.host}/ada/old"
    assert opened(fetch(old))[0] == set(WORK)
    with GitHost(tmp_path, git_host.authority) as other:
        for target in (other.push("ada/work", WORK), f"http://{git_host.host}/ada/work"):
            git_host.moved["ada/old"] = f"{target}.git"
            with pytest.raises(Refused, match="redirects this link elsewhere"):
                fetch(old, TOKEN)
        # Nor does git follow one that begins only after we have asked.
        git_host.moved["ada/old"] = f"https://{other.host}/ada/work.git"
        with pytest.raises(GraderError):
            repositories._download(parse(old, [git_host.host]), {}, "1" * 40, tmp_path / "into", depth=1)
        assert other.requests == []


def test_a_host_that_fails_or_has_a_strange_certificate_is_not_the_senders_fault(git_host, fetch, tmp_path):
    git_host.failure = 503
    with pytest.raises(GraderError, match="no fault of the repository"):
        fetch(git_host.push("ada/work", WORK))
    with GitHost(tmp_path) as stranger, pytest.raises(GraderError):
        repositories.pin(parse(stranger.push("ada/work", WORK), [stranger.host]))
    assert stranger.requests == []


def test_a_large_repository_is_refused_unless_only_its_history_is_large(git_host, fetch, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", limits.MB)
    url = git_host.push("ada/work", {**WORK, "data.bin": Random(1).randbytes(limits.MB + 50_000)})
    with pytest.raises(Refused, match="larger than 1 MB"):
        fetch(url)
    fetched = fetch(git_host.push("ada/work", {"data.bin": None}))
    assert opened(fetched) == (set(WORK), [])
    assert fetched.notices == ["The commit history was too large to read."]
