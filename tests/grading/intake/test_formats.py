"""Every form of submission, as people really send it."""

import struct
import zipfile
import zlib

import pytest

from grading.packet import load
from tests.grading.uploads import contents, git, pdf, repository, tarred, write, zipped

WORK = {"README.md": b"Red, then green.\n", "split.py": b"print(1)\n", "tests/test_split.py": b"assert 1\n"}


def under(folder, files=WORK):
    return {f"{folder}/{name}": content for name, content in files.items()}


@pytest.mark.parametrize(
    "upload",
    [
        zipped(WORK),
        zipped(WORK, zipfile.ZIP_STORED),
        *(tarred(WORK, compression) for compression in ("gz", "bz2", "xz", "")),
        tarred(under(".")),
        zipped(under("outer/my work (1)")),
        zipped({**under("work"), "work/.DS_Store": "x", "__MACOSX/work/._split.py": "x", ".DS_Store": "x"}),
        zipped(
            {name.replace("/", "\\"): content for name, content in {"work/": "", **under("work")}.items()}
        ),
        zipped({"work.tar.gz": tarred(WORK)}),
    ],
    ids=lambda _: "",
)
def test_an_archive_gives_the_flat_folder_with_no_notice_whatever_its_name(take, upload):
    files, received = take(upload, name="work.txt")
    assert (files, received.notices) == (WORK, [])


def test_a_folder(take, tmp_path):
    assert take(write(tmp_path / "sent", {**WORK, "__pycache__/split.pyc": "x"}))[0] == WORK


@pytest.mark.parametrize("folder", ["src", "billing"])
def test_a_folder_that_the_code_needs_is_no_wrapper(take, folder):
    files = {f"{folder}/main.py": b"from billing.rules import x\n", f"{folder}/rules.py": b"x = 1\n"}
    assert take(zipped(files))[0] == files


@pytest.mark.parametrize("refs", [["--all"], ["HEAD"], ["--branches"]])
def test_a_git_bundle_gives_its_last_commit_and_a_history_without_names(take, tmp_path, refs):
    commits = ("Add a failing test", {"split.py": "old"}), ("Firstname makes it pass", WORK)
    git(repository(tmp_path / "sent", *commits), "bundle", "create", "../work.bundle", *refs)
    files, received = take(tmp_path / "work.bundle")
    assert files == WORK
    assert [commit.subject for commit in received.history] == ["Add a failing test", "[name] makes it pass"]


def test_a_bundle_with_part_of_the_history_says_how_to_make_it(refusal, tmp_path):
    sent = repository(tmp_path / "sent", ("One", {"a.py": "1"}), ("Two", WORK))
    git(sent, "bundle", "create", "../work.bundle", "HEAD~1..HEAD")
    assert "git bundle create work.bundle --all" in refusal(tmp_path / "work.bundle")


def test_a_zipped_repository_gives_its_working_files_and_its_history(take, tmp_path):
    sent = write(repository(tmp_path / "sent", ("Begin", {"split.py": "old"})), WORK)
    files, received = take(zipped(under("work", contents(sent))))
    assert (files, [commit.subject for commit in received.history]) == (WORK, ["Begin"])


@pytest.mark.parametrize(
    ("name", "text", "kept"),
    [
        ("split.py", "print(1)\n", "split.py"),
        ("C:\\fakepath\\Main.java", "class Main {}\n", "Main.java"),
        ("pasted.txt", "import sys\ndef f():\n    pass\n", "submission.py"),
        ("pasted.txt", "const x = require('fs')\n", "submission.js"),
        ("pasted.txt", "import fs from 'fs'\nexport const x = 1\n", "submission.mjs"),
    ],
)
def test_one_file_or_pasted_code(take, name, text, kept):
    assert take(text, name=name)[0] == {kept: text.encode()}


def test_pasted_code_loses_its_fence(take):
    assert take("```python\r\nimport sys\r\n```\r\n")[0] == {"submission.py": b"import sys\n"}


def test_a_pasted_review_stays_prose_even_if_it_quotes_code(take):
    assert list(take("Reject.\nconst x = 1", name="pasted", packet="flag-review")[0]) == ["review.md"]


@pytest.mark.parametrize("folder", ["node_modules", ".venv", ".git", "env/lib/python3.11/site-packages"])
def test_20_000_installed_files_are_left_out_with_a_notice(take, folder):
    files, received = take(zipped({**{f"{folder}/p{n}/index.js": "" for n in range(20_000)}, **WORK}))
    assert (files, folder.split("/")[-1] in received.notices[0]) == (WORK, True)


def test_a_virtual_environment_is_known_by_its_marker(take):
    assert take(zipped({**WORK, "myenv/pyvenv.cfg": "home", "myenv/bin/activate_this.py": "x"}))[0] == WORK


def test_an_empty_folder_is_kept_unless_it_leads_outside(take, tmp_path):
    _, received = take(zipped({**under("work"), "work/data/": "", "work/../../outside/": ""}))
    assert ((received.folder / "data").is_dir(), list(tmp_path.parent.glob("outside"))) == (True, [])


def test_dot_files_are_kept(take):
    files = {**WORK, ".env.example": b"KEY=\n", ".gitignore": b".env\n"}
    assert take(zipped(files))[0] == files


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_readme_reads_the_same_in_any_encoding(take, encoding):
    text = "Naïve first try — it “passed”, at the café.\n"
    assert take(zipped({**WORK, "README.md": text.encode(encoding)}))[0]["README.md"].decode() == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Licznik przetrwa restart, ponieważ zapisuję go na dysku. Błąd był mój.\n"),
        ("cp1251", "Счётчик переживает перезапуск, потому что я пишу его на диск.\n"),
        ("cp1254", "Sayaç yeniden başlatmadan sonra da kalır, çünkü onu diske yazıyorum.\n"),
        ("cp932", "再起動してもカウントは残ります。\n"),
        ("utf-8", "├── split.py\n└── tests\n"),
        ("utf-8", "plain\n" * 50_000 + "é\n"),
    ],
    ids=lambda value: value[:6],
)
def test_a_readme_in_another_code_page_is_not_read_as_western(take, encoding, text):
    assert take(zipped({**WORK, "README.md": text.encode(encoding)}))[0]["README.md"].decode() == text


def zipped_on_windows(name, encoding, *, unicode_field=False):
    """zipfile would write the name as UTF-8, so a stand-in of the same length is swapped for it."""
    raw = name.encode(encoding, "replace")
    entry = zipfile.ZipInfo(stand_in := "X" * len(raw))
    if unicode_field:
        field = struct.pack("<BL", 1, zlib.crc32(raw)) + name.encode()
        entry.extra = struct.pack("<HH", 0x7075, len(field)) + field
    return zipped({**WORK, entry: "text"}).replace(stand_in.encode(), raw)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("docs/présentation.txt", "cp437"),
        ("docs/Lösung für Übung.txt", "cp850"),
        ("docs/instruções.txt", "cp850"),
        ("docs/rozwiązanie.txt", "cp852"),
        ("docs/решение.txt", "cp866"),
        ("docs/課題の解答.txt", "cp932"),
        ("docs/présentation.txt", "utf-8"),
    ],
)
@pytest.mark.parametrize("unicode_field", [False, True], ids=["Explorer", "7-Zip"])
def test_an_accented_name_in_a_zip_is_kept(take, name, encoding, unicode_field):
    files, _ = take(zipped_on_windows(name, encoding, unicode_field=unicode_field))
    assert set(files) == {*WORK, name}


def test_a_name_that_the_code_page_cannot_hold_comes_from_the_unicode_field(take):
    assert "docs/żółw.txt" in take(zipped_on_windows("docs/żółw.txt", "cp437", unicode_field=True))[0]


URL = "https://github.com/example/split-bill"
LINKS = {
    "bare": (f"{URL}\n", "pasted.txt"),
    "no scheme": ("github.com/example/split-bill", "pasted.txt"),
    "ssh": ("git@git.example.org:example/split-bill.git", "pasted.txt"),
    "a command": (f"```sh\ngit clone {URL}.git\ncd split-bill\n```", "pasted.txt"),
    "any host": ("<https://files.example.org/s/8f3k>", "pasted.txt"),
    "a note": (
        f"Hi,\n\nMy solution is at [this repo]({URL}).\nlet me know if it opens!\nThanks",
        "pasted.txt",
    ),
    "a README": (f"# Solution\n\n{URL}/tree/main", "README.md"),
    "named as code": (f"# {URL}", "solution.py"),
    "Notepad": (URL.encode("utf-16"), "link.txt"),
    "a Windows shortcut": (f"[InternetShortcut]\r\nURL={URL}\r\n", "Solution.url"),
    "a Mac shortcut": (f"<plist><dict><key>URL</key><string>{URL}</string></dict></plist>", "repo.webloc"),
    "a page": (f'<meta http-equiv="refresh" content="0; url={URL}">', "repo.html"),
    "zipped": (zipped({"work/link.txt": URL, "work/.DS_Store": "x"}), "work.zip"),
    "a PDF": (zipped({"README.pdf": pdf(["My work:", URL])}), "work.zip"),
}


@pytest.mark.parametrize("packet", ["split-bill", "flag-review"])
@pytest.mark.parametrize(("upload", "name"), LINKS.values(), ids=LINKS)
def test_a_link_to_the_work_is_refused(refusal, upload, name, packet):
    assert "it was not fetched" in refusal(upload, name=name, packet=packet)


def test_a_long_letter_with_a_link_is_no_code(refusal):
    assert "it was not fetched" in refusal("I enjoyed the exercise very much.\n" * 30 + URL)


@pytest.mark.parametrize(
    ("upload", "packet"),
    [
        (f"# From {URL}\nprint(1)\n", "split-bill"),
        ('package main\nimport "github.com/example/money"\nfunc main() {\n}\n', "split-bill"),
        (zipped({**WORK, "README.md": URL}), "split-bill"),
        (f"Reject: it skips the store, as in {URL}/issues/1", "flag-review"),
        ("The resolver never reads the store, so users flip. See https://example.org/sticky", "flag-review"),
    ],
    ids=lambda _: "",
)
def test_work_that_mentions_a_link_is_taken(take, upload, packet):
    assert take(upload, packet=packet)[0]


@pytest.mark.parametrize("name", ["requirements.txt", "main.py", "package.json", "go.mod", "flagpanel.toml"])
def test_what_powershell_saves_becomes_utf_8(take, name):
    assert take(zipped({**WORK, name: "flask==3.0\r\n".encode("utf-16")}))[0][name] == b"flask==3.0\r\n"


def test_test_data_keeps_its_exact_bytes(take):
    data = "é".encode("utf-16")
    assert take(zipped({**WORK, "tests/input.csv": data}))[0]["tests/input.csv"] == data


def test_the_senders_name_leaves_the_paths(take):
    sent = under("first-last", {"FirstLast_solution.py": b"print(1)\n", "first_draft.py": b"print(0)\n"})
    assert sorted(take(zipped(sent), name="first-last.zip")[0]) == ["first_draft.py", "solution.py"]


def test_a_file_that_is_imported_keeps_its_name(take):
    files = {"ledger.py": b"x = 1\n", "main.py": b"import ledger\n"}
    assert take(zipped(files), name="ledger.zip")[0] == files


@pytest.mark.parametrize(
    ("upload", "said"),
    [
        (b"", "is empty"),
        (" \r\n", "is empty"),
        (zipped({}), "is empty"),
        (tarred({}), "is empty"),
        (zipped({"work/": "", ".DS_Store": "x"}), "is empty"),
        (zipped({"main.py": "\n"}), "Every file in the upload is empty"),
        (pdf(["Experience", "Education"]), "such as a CV"),
        ("# A. Person\n## Work experience\nMuch.\n## Education\nSome.", "looks like a CV"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        (b"Rar!\x1a\x07\x00", "Send a .zip or a .tar.gz"),
        (b"7z\xbc\xaf\x27\x1c", "Send a .zip or a .tar.gz"),
        (zipped(WORK)[:-30], "damaged or cut short"),
        (tarred(WORK)[:-6], "damaged or cut short"),
        (tarred(WORK, "")[:1024], "damaged or cut short"),
    ],
    ids=lambda value: "",
)
def test_the_wrong_thing_is_said_at_once(refusal, upload, said):
    assert said in refusal(upload)


def test_the_handout_sent_back_is_noticed_even_with_other_line_ends(refusal):
    handed_out = load("split-bill").handed_out()
    files = {name: path.read_bytes().replace(b"\n", b"\r\n") for name, path in handed_out.items()}
    assert "the handout, unchanged" in refusal(zipped(under("split-bill", files)))


def test_a_zip_with_a_password(refusal):
    locked = bytearray(zipped({"a.py": "print(1)"}))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    assert "protected by a password" in refusal(bytes(locked))
