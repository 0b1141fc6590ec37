"""Drafts of packets, and a small take-home to drop on one."""

from django.core.files.base import ContentFile

from flagpanel.domain import drafts
from grading.packet.service import Script, Step
from tests.grading.uploads import zipped

STUB = b"def initials(name):\n    raise NotImplementedError\n"
SOLVED = b"def initials(name):\n    return ''.join(word[0] for word in name.split()).upper()\n"
HALF_SOLVED = SOLVED.replace(b".upper()", b"")
REPOSITORY = {
    "README.md": b"# Initials\n\nFinish `initials` in names.py.\n",
    "names.py": STUB,
    "solution/names.py": SOLVED,
    "hidden_tests/test_initials.py": (
        b"import unittest\n\nfrom names import initials\n\n\nclass Initials(unittest.TestCase):\n"
        b"    def test_two_names(self):\n        self.assertEqual(initials('Ada King'), 'AK')\n\n"
        b"    def test_small_letters(self):\n        self.assertEqual(initials('ada king'), 'AK')\n"
    ),
}
SCRIPT = Script(
    "lists", "Notes can be listed.", "Notes cannot be listed.", [Step(send="GET /", status="200")]
)


def drop(draft, name="ours", files=None):
    files = files or {"README.md": b"# Notes\n\nServe notes."}
    drafts.add_sources(draft, [ContentFile(zipped(files), f"{name}.zip")])


def service_draft(by):
    """Ready to be verified, with one source and one check."""
    drop(draft := drafts.create("service", by=by))
    drafts.change(draft, drafts.CHECKS, {"scripts": [SCRIPT]})
    return draft
