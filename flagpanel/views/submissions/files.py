"""The code viewer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from html import escape
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from time import monotonic
from typing import Any, NamedTuple

from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.utils.http import content_disposition_header
from django.utils.safestring import SafeString
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, _TokenType

from flagpanel import access
from flagpanel.domain import scoring
from flagpanel.forms.submissions import CommentForm
from flagpanel.models import Comment
from flagpanel.queries import reports, sources
from flagpanel.queries.reports import Mark
from flagpanel.queries.sources import Source, Sources
from flagpanel.views import review
from flagpanel.views.common import StaffRequest
from grading.report import Report

MARKDOWN = (".md", ".markdown")
RENDERED_CHARACTERS = 100_000
MEDIA_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"  # an SVG has styles
OPEN_TREE = 40  # files; a larger tree opens only the folders above the file being read

MOST_LINES = 50_000
MOST_CHARACTERS = 2 * 1024 * 1024
# Lexers are regular expressions, and some are slow on text that was not written for people.
HIGHLIGHTED_CHARACTERS = 500_000
HIGHLIGHTED_WIDTH = 2_000
HIGHLIGHTING_SECONDS = 3
BLOCK = 100  # lines; the browser lays out only the blocks in view

CLASSES = {
    Token.Comment: "t-comment",
    Token.Keyword: "t-keyword",
    Token.Operator.Word: "t-keyword",
    Token.Literal.String: "t-string",
    Token.Literal.Number: "t-constant",
    Token.Name.Builtin: "t-constant",
    Token.Name.Function: "t-name",
    Token.Name.Class: "t-name",
    Token.Name.Decorator: "t-name",
    Token.Name.Tag: "t-name",
    Token.Generic.Heading: "t-name",
    Token.Generic.Subheading: "t-name",
    Token.Generic.Inserted: "t-string",
    Token.Generic.Deleted: "t-keyword",
}


class Branch(NamedTuple):
    """One step of a walk over the tree, which a template can follow without recursion."""

    step: str  # enter, leave or file
    name: str = ""
    path: str = ""
    is_open: bool = False


@never_cache  # as for the review page
def file(request: StaffRequest, pk: int, path: str = "") -> HttpResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    with sources.opened(submission, request.user) as kept:
        source = kept.files.get(path) if path else _first_to_read(kept)
        if source and "raw" in request.GET:
            return _media(kept, source)
        form = CommentForm(request.POST or None)
        if source and form.is_valid():
            scoring.add_comment(submission, source.entry.filename, **form.cleaned_data, by=request.user)
            return redirect(_line_url(pk, source.path, form.cleaned_data["line"]))
        reviewed = review.of_submission(request.user, submission)
        context = {
            **reviewed,
            "source": source,
            "tree": _tree(kept.files, source.path if source else ""),
            "media": ((source and kept.media_type(source)) or "").partition("/")[0],
            "form": form,
            "gets_upload": access.gets_original_upload(request.user, submission),
            **_contents(kept, source, reviewed["report"]),
        }
    return render(request, "submissions/files/file.html", context, status=200 if source else 404)


def _media(kept: Sources, source: Source) -> HttpResponse:
    """Always an attachment: an <img> shows it all the same, and an SVG never becomes a page of ours."""
    if not (media_type := kept.media_type(source)):
        raise Http404
    disposition = content_disposition_header(as_attachment=True, filename=source.name)
    headers = {"Content-Disposition": disposition, "Content-Security-Policy": MEDIA_POLICY}
    return HttpResponse(kept.data(source), media_type, headers=headers)


def _first_to_read(kept: Sources) -> Source | None:
    def rank(source: Source) -> tuple[bool, bool, int]:
        return (
            not source.name.lower().startswith("readme"),
            source.name.startswith("."),
            source.path.count("/"),
        )

    return min(kept.files.values(), key=rank, default=None)


def _contents(kept: Sources, source: Source | None, report: Report | None) -> dict[str, Any]:
    remarks, here = kept.comments(source)
    if not source or (text := kept.text(source)) is None:
        return {"comments": remarks}
    is_prose = source.name.lower().endswith(MARKDOWN) and len(text) <= RENDERED_CHARACTERS
    return {
        "comments": remarks,
        "listing": numbered_lines(source.name, text, here, reports.marks_in(report, source.path)),
        "prose": is_prose and text,
    }


def _tree(paths: Iterable[str], current: str) -> Iterator[Branch]:
    """Folders before files, at every level."""
    split = [PurePosixPath(path).parts for path in paths]
    split.sort(
        key=lambda parts: [*((0, part.lower(), part) for part in parts[:-1]), (1, parts[-1].lower(), "")]
    )
    inside: tuple[str, ...] = ()
    for parts in split:
        while inside != parts[:-1][: len(inside)]:
            inside = inside[:-1]
            yield Branch("leave")
        for folder in parts[len(inside) : -1]:
            inside += (folder,)
            is_open = len(split) <= OPEN_TREE or current.startswith("/".join(inside) + "/")
            yield Branch("enter", folder, is_open=is_open)
        yield Branch("file", parts[-1], "/".join(parts))
    yield from (Branch("leave") for _ in inside)


def _line_url(pk: int, path: str, line: int) -> str:
    return f"{reverse('file', args=[pk, path])}#L{line}"


@require_POST
def remove_comment(request: StaffRequest, pk: int, comment_pk: int) -> HttpResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    comment = get_object_or_404(
        access.comments(request.user, submission).filter(author=request.user), pk=comment_pk
    )
    scoring.remove_comment(comment)
    with sources.opened(submission, request.user) as kept:
        return redirect(_line_url(pk, kept.mask(comment.path), comment.line))


def changes(request: StaffRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    earlier = access.versions(request.user, submission).filter(number__lt=submission.number)
    if not earlier:
        raise Http404
    asked = request.GET.get("since")
    since = next((each for each in earlier if str(each.number) == asked), list(earlier)[-1])
    with sources.opened(since, request.user) as before, sources.opened(submission, request.user) as after:
        found = list(sources.changes_between(before, after))
    context = {"submission": submission, "since": since, "earlier": earlier, "changes": found}
    return render(request, "submissions/files/changes.html", context)


def download(request: StaffRequest, pk: int) -> FileResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    knows = "original" in request.GET or submission.history_search.is_clear  # of any secret in its history
    if knows and access.gets_original_upload(request.user, submission):
        upload, name = submission.upload.open(), submission.upload_name
        return FileResponse(
            upload, as_attachment=True, filename=name, content_type="application/octet-stream"
        )
    copy = TemporaryFile()  # noqa: SIM115 (the response closes it)
    with sources.opened(submission, request.user) as kept:
        kept.pack(copy)
    return FileResponse(copy, as_attachment=True, filename=f"submission-{pk}.zip")


class Block(NamedTuple):
    html: SafeString
    comments: list[Comment]  # on its last line
    is_full: bool
    marks: list[Mark]  # that end on its last line


class Listing(NamedTuple):
    blocks: list[Block]
    lines: int
    is_cut: bool


def numbered_lines(
    name: str, text: str, comments: Iterable[Comment] = (), marks: Sequence[Mark] = ()
) -> Listing:
    text = text.removesuffix("\n")
    lines = text[:MOST_CHARACTERS].split("\n", MOST_LINES)[:MOST_LINES]
    shown = "\n".join(lines)
    lexer = _lexer(name)
    is_tame = len(shown) <= HIGHLIGHTED_CHARACTERS and max(map(len, lines)) <= HIGHLIGHTED_WIDTH
    html = "".join(_highlighted(shown + "\n", lexer)) if lexer and is_tame else escape(shown, quote=False)
    return Listing(
        list(_blocks(html.split("\n")[: len(lines)], comments, marks)), len(lines), len(shown) < len(text)
    )


@lru_cache(maxsize=256)
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found() if found else None


def _highlighted(text: str, lexer: Lexer) -> Iterator[str]:
    """Whatever the lexer does, exactly the text comes out: only its colours depend on the lexer."""
    done, deadline = 0, monotonic() + HIGHLIGHTING_SECONDS
    for _, token, value in lexer.get_tokens_unprocessed(text):
        if not text.startswith(value, done) or monotonic() > deadline:
            break
        html = escape(value, quote=False)
        if style := _style(token):
            html = (
                f'<span class="{style}">' + html.replace("\n", f'</span>\n<span class="{style}">') + "</span>"
            )
        yield html
        done += len(value)
    yield escape(text[done:], quote=False)


@cache
def _style(token: _TokenType) -> str:
    return next((CLASSES[family] for family in token.split() if family in CLASSES), "")


def _blocks(lines: list[str], comments: Iterable[Comment], marks: Sequence[Mark]) -> Iterator[Block]:
    by_line = defaultdict(list)
    for comment in comments:
        by_line[min(comment.line, len(lines))].append(comment)
    marks = [mark for mark in marks if mark.lines[-1] <= len(lines)]
    classes = {at: f' class="{"proven" if mark.fix else "suspect"}"' for mark in marks for at in mark.lines}
    start, breaks = 0, [*by_line, *(mark.lines[-1] for mark in marks)]
    for end in sorted({*range(BLOCK, len(lines), BLOCK), *breaks, len(lines)}):
        html = "".join(
            f'<div id="L{number}" data-line="{number}"{classes.get(number, "")}>{line}</div>'
            for number, line in enumerate(lines[start:end], start + 1)
        )
        ending = [mark for mark in marks if mark.lines[-1] == end]
        yield Block(SafeString(html), by_line[end], end - start == BLOCK, ending)
        start = end


urlpatterns = [
    path("submissions/<int:pk>/files/", file, name="files"),
    path("submissions/<int:pk>/files/<path:path>", file, name="file"),
    path("submissions/<int:pk>/comments/<int:comment_pk>/remove/", remove_comment, name="remove-comment"),
    path("submissions/<int:pk>/changes/", changes, name="changes"),
    path("submissions/<int:pk>/download/", download, name="download"),
]
