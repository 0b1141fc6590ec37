"""Only the decision is tested here. Nothing connects to these hosts."""

import pytest

from flagpanel import environment
from grading.errors import Refused
from grading.intake.addresses import Link, parse

HOSTS = [*environment.git_hosts(""), "git.example.com:8443"]
PLAIN = Link("github.com", "ada/work")


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("https://github.com/ada/work", PLAIN),
        ("  https://github.com/ada/work.git/\n", PLAIN),
        ("HTTP://www.GitHub.com/ada/work/?tab=readme-ov-file#readme", PLAIN),
        ("github.com/ada/work.", PLAIN),
        ("<https://github.com:443/ada/work/issues>", PLAIN),
        ("git clone git@github.com:ada/work.git", PLAIN),
        ("ssh://git@github.com:22/ada/work.git", PLAIN),
        ("https://ada:a-password@github.com/ada/work", PLAIN),
        ("git@github.com:123/work.git", Link("github.com", "123/work")),
        ("github.com/ada/work/tree/fix/it/my%20api/", Link("github.com", "ada/work", "fix/it/my api")),
        ("github.com/ada/work/pull/3/files", Link("github.com", "ada/work", "refs/pull/3/head")),
        ("github.com/ada/work/archive/refs/heads/v1.2.zip", Link("github.com", "ada/work", "v1.2")),
        ("gitlab.com/a/b/work/-/tree/dev?ref_type=heads", Link("gitlab.com", "a/b/work", "dev")),
        ("gitlab.com/a/b/src", Link("gitlab.com", "a/b/src")),
        ("codeberg.org/ada/work/src/branch/dev/api", Link("codeberg.org", "ada/work", "dev/api")),
        ("https://ada@bitbucket.org/ada/work/src/main/", Link("bitbucket.org", "ada/work", "main")),
        ("https://git.example.com:8443/a/work/tree/dev", Link("git.example.com:8443", "a/work", "dev")),
    ],
)
def test_links_are_read_as_people_paste_them(text, link):
    assert parse(text, HOSTS) == link
    assert parse(str(link), HOSTS) == link
    assert link.clone_url.startswith(f"https://{link.host}/")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("https://example.com/ada/work", "not from example.com"),
        ("https://github.com.example.com/ada/work", "not from github.com.example.com"),
        ("https://github.com@example.com/ada/work", "not from example.com"),
        ("https://github.com:8443/ada/work", "not from github.com:8443"),
        ("https://git.example.com/ada/work", "not from git.example.com"),
        ("file:///srv/work", "not from file"),
        ("my work", "not a repository's link"),
        ("https://github.com/ada", "names no repository"),
        ("https://github.com/../work", "names no repository"),
        ("https://github.com/ada/wo%0Ark", "names no repository"),
        ("https://github.com/ada/work/tree/main/%00", "cannot be read"),
        ("https://github.com/ada/work/tree/main/../x", "cannot be read"),
        ("https://bitbucket.org/ada/work/pull-requests/1", "link of the branch"),
    ],
)
def test_other_links_are_refused_with_the_cause(text, cause):
    with pytest.raises(Refused, match=cause):
        parse(text, HOSTS)
