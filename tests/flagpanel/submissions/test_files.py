import gc
import subprocess
import tracemalloc
from hashlib import sha256
from html import unescape

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from flagpanel import archives
from flagpanel.models import Comment, Submission
from flagpanel.queries import sources
from flagpanel.views.submissions import files
from tests.grading.uploads import contents, repository
from tests.support import factories
from tests.support.review import signed_in, unzipped, upload

# Put together here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + sha256(b"for tests").hexdigest()[:36]
PASSWORD = sha256(b"a password").hexdigest()[:8] + "Zq9!xT"


@pytest.fixture
def assignment(interviewer):
    return factories.assignment(factories.cycle("flag-engine", panel=[interviewer]))


@pytest.fixture
def read(interviewer):
    client = signed_in(interviewer)
    return lambda route, submission, *args, **query: client.get(
        reverse(route, args=[submission.pk, *args]), query
    )


def test_the_readme_opens_first_rendered_beside_the_tree(assignment, read):
    submission = upload(assignment, {"a.py": "x = 1", "src/b.py": "", "README.md": "Some **bold** words"})
    page = read("files", submission)
    assert "<strong>bold</strong>" in page.text
    assert page.text.index(">src</summary>") < page.text.index(">b.py</a>") < page.text.index(">a.py</a>")


def test_code_is_highlighted_and_each_line_has_an_anchor(assignment, read):
    page = read("file", upload(assignment, {"a.py": "x = 1\r\ndef f(): pass\r\n"}), "a.py")
    assert '<div id="L2" data-line="2"><span class="t-keyword">def</span>' in page.text
    assert 'id="L3"' not in page.text


@pytest.mark.parametrize("name", ["a.py", "a.js", "a.html", "a.md", "a.json", "a.sh", "a.rst", "a.yaml", "a"])
def test_highlighting_never_changes_the_text(name):
    text = '\n\t<b a="1">&amp; """open\n\n```js\n/* é\u2028\f */ `${x}`\n```\n# 1 <script>'
    [block] = files.numbered_lines(name, text).blocks
    lines = [unescape(strip_tags(line)) for line in block.html.split("</div>")[:-1]]
    assert lines == text.split("\n")


def test_a_very_long_file_is_cut_and_says_so(assignment, read):
    page = read("file", upload(assignment, {"a.py": "", "a.txt": "x\n" * (files.MOST_LINES + 1)}), "a.txt")
    assert "The file goes on" in page.text


@pytest.mark.parametrize("path", ["with space.py", "50% #1?.py", "día/ü.py", ".env.example"])
def test_awkward_paths_open_from_the_tree(assignment, read, interviewer, path):
    submission = upload(assignment, {"a.py": "", path: "marker_value"})
    link = reverse("file", args=[submission.pk, path])
    assert f'href="{link}"' in read("files", submission).text
    assert "marker_value" in signed_in(interviewer).get(link).text


def test_a_missing_file_and_a_binary_one_say_so(assignment, read):
    submission = upload(assignment, {"a.py": "x = 1", "logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"})
    assert read("file", submission, "../../etc/passwd").status_code == 404
    assert "is not text" in read("file", submission, "logo.png").text


def test_a_comment_sits_under_its_line_and_only_its_author_removes_it(assignment, interviewer, manager):
    submission, client = upload(assignment, {"a.py": "a\nb\nc\n"}), signed_in(interviewer)
    page = client.post(
        reverse("file", args=[submission.pk, "a.py"]), {"line": 2, "text": "Why?"}, follow=True
    )
    assert page.text.index('id="L2"') < page.text.index("<p>Why?</p>") < page.text.index('id="L3"')
    remove = reverse("remove-comment", args=[submission.pk, Comment.objects.get().pk])
    assert signed_in(manager).post(remove).status_code == 404
    client.post(remove)
    assert not Comment.objects.exists()


def test_the_diff_shows_what_changed_since_any_earlier_version(assignment, read):
    first = upload(assignment, {"a.py": "one\ntwo\n", "same.py": "s", "gone.py": "g"})
    upload(assignment, {"a.py": "one\n2\n", "same.py": "s"})
    third = upload(assignment, {"a.py": "one\n2\n", "same.py": "s", "new.py": "n"})

    def changes(**query):
        return {each.path: each for each in read("changes", third, **query).context["changes"]}

    assert list(changes()) == ["new.py"]
    found = changes(since=1)
    assert {path: each.kind for path, each in found.items()} == {
        "a.py": "changed",
        "gone.py": "removed",
        "new.py": "added",
    }
    assert found["a.py"].lines == [
        ("same", 1, 1, "one"),
        ("removed", 2, None, "two"),
        ("added", None, 2, "2"),
    ]
    assert read("changes", first).status_code == 404


def test_secrets_are_masked_in_the_viewer_and_the_diff_but_not_in_the_upload(assignment, read):
    first = upload(assignment, {"a.py": f'db_password = "{PASSWORD}"', "README.md": f"I used {PASSWORD}"})
    second = upload(assignment, {"a.py": f'use("{TOKEN}")', "README.md": f"I once used {PASSWORD}"})
    pages = [
        read("file", first, "a.py"),
        read("files", first),
        read("file", second, "a.py"),
        read("changes", second),
    ]
    for page in pages:
        assert "••••••••" in page.text
        assert PASSWORD not in page.text
        assert TOKEN not in page.text
    assert TOKEN in unzipped(read("download", second))["a.py"]


@pytest.fixture
def leaky_history(tmp_path):
    commits = ("Begin", {"a.py": f'use("{TOKEN}")'}), ("Take the token out", {"a.py": "use(token)"})
    return contents(repository(tmp_path / "work", *commits))


def test_a_history_with_a_secret_is_downloaded_only_on_purpose(interviewer, read, leaky_history, drain):
    submission = upload(
        factories.assignment(factories.cycle("retry-gate", panel=[interviewer])), leaky_history
    )
    drain()
    assert submission.latest_run().report.check("no-secrets").summary.startswith("The git history holds")
    assert unzipped(read("download", submission)) == {"a.py": "use(token)"}
    assert "git history may hold a secret" in read("files", submission).text
    assert sha256(read("download", submission, original="").getvalue()).hexdigest() == submission.sha256


def test_a_history_from_before_the_search_is_not_taken_for_clean(assignment, read, leaky_history):
    submission = upload(assignment, leaky_history)
    Submission.objects.update(history_search_json=None)
    assert unzipped(read("download", submission)) == {"a.py": "use(token)"}
    assert "was not searched in full" in read("files", submission).text


def test_a_file_full_of_tokens_is_masked_without_staying_in_memory(assignment, read):
    tokens = ["ghp_" + sha256(b"%d" % number).hexdigest()[:36] for number in range(2_000)]
    files = {"a.py": "x = 1", "tokens.json": str(tokens), "b.txt": f"x{tokens[-1]}y"}
    read("file", upload(assignment, {"a.py": TOKEN}), "a.py")  # loads what every process loads once
    submission = upload(assignment, files)
    tracemalloc.start()
    sources.secrets_of(submission.files.name)
    gc.collect()
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 2_000_000
    assert f"x{'•' * 40}y" in read("file", submission, "b.txt").text


@pytest.fixture
def named_work(tmp_path):
    """A folder, a history, a README and a log that all give the name away."""
    folder = tmp_path / "work" / "quilla-zarnowitz"
    folder.mkdir(parents=True)
    (folder / "README.md").write_text("By Quilla Zarnowitz <qz.private@example.com>")
    (folder / "quilla_zarnowitz.py").write_text(
        "def evaluate_flag(user, flag):\n    raise OSError('/home/quilla.zarnowitz/x')\n"
        "print('Zarnowitz, Quilla')\n"
    )
    git = ["git", "-c", "user.name=Quilla Zarnowitz", "-c", "user.email=qz.private@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Solution of Quilla Zarnowitz"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)
    return {str(path.relative_to(folder.parent)): path.read_bytes() for path in archives.files_in(folder)}


def test_a_hidden_name_is_in_no_page_log_or_download(interviewer, manager, named_work, drain, caplog):
    cycle = factories.cycle("flag-engine", panel=[interviewer], hide_names=True)
    assignment = factories.assignment(cycle, name="Quilla Zarnowitz", email="qz.private@example.com")
    first = upload(assignment, {"a.py": "# Quilla Zarnowitz", "QuillaZarnowitz.md": "Notes"})
    submission = upload(assignment, named_work, "quilla-zarnowitz.zip")
    drain()
    pk, run, client = submission.pk, submission.latest_run().pk, signed_in(interviewer)
    urls = [reverse(name) for name in ("queue", "submissions", "interviews", "status")]
    urls += [
        reverse(name, args=[pk]) for name in ("submission", "evidence", "files", "changes", "runs", "setup")
    ]
    urls += [reverse(name, args=[pk, run]) for name in ("run", "report-json")]
    urls += [reverse("interview", args=[assignment.pk]), reverse("file", args=[first.pk, "•" * 15 + ".md"])]
    pages = {url: client.get(url) for url in urls}
    assert [url for url, page in pages.items() if page.status_code != 200] == []

    download = client.get(reverse("download", args=[pk]))
    read = {url: page.text for url, page in pages.items()}
    read |= {"download": f"{download.headers} {unzipped(download)}", "log": caplog.text}
    giveaways = ("quilla", "zarnowitz", "qz.private")
    assert [where for where, text in read.items() if any(word in text.lower() for word in giveaways)] == []
    assert assignment.candidate.alias in read[reverse("queue")]
    assert (
        "quilla-zarnowitz.zip"
        in signed_in(manager).get(reverse("download", args=[pk]))["Content-Disposition"]
    )
