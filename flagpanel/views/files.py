"""The code viewer."""

from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from flagpanel import access
from flagpanel.domain import changes, comments, sources
from flagpanel.domain.sources import Source, Sources
from flagpanel.forms.comments import CommentForm
from flagpanel.models import Submission
from flagpanel.views import listing, review
from flagpanel.views.common import StaffRequest

MARKDOWN = (".md", ".markdown")
RENDERED_CHARACTERS = 100_000
OPEN_TREE = 40  # files; a larger tree opens only the folders above the file being read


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
        form = CommentForm(request.POST or None)
        if source and form.is_valid():
            comments.add(submission, source.entry.filename, **form.cleaned_data, by=request.user)
            return redirect(_line_url(pk, source.path, form.cleaned_data["line"]))
        context = {
            **review.of_submission(request.user, submission),
            "source": source,
            "tree": _tree(kept.files, source.path if source else ""),
            "form": form,
            "gets_upload": _gets_upload(request, submission),
            **_contents(request, submission, kept, source),
        }
    return render(request, "files/file.html", context, status=200 if source else 404)


def _first_to_read(kept: Sources) -> Source | None:
    def rank(source: Source) -> tuple[bool, bool, int]:
        return (
            not source.name.lower().startswith("readme"),
            source.name.startswith("."),
            source.path.count("/"),
        )

    return min(kept.files.values(), key=rank, default=None)


def _contents(
    request: StaffRequest, submission: Submission, kept: Sources, source: Source | None
) -> dict[str, Any]:
    remarks = list(access.comments(request.user, submission))
    here = [remark for remark in remarks if source and remark.path == source.entry.filename]
    for remark in remarks:
        remark.path, remark.text = kept.blot(remark.path), kept.blot(remark.text)
    if not source or (text := kept.text(source)) is None:
        return {"comments": remarks}
    is_prose = source.name.lower().endswith(MARKDOWN) and len(text) <= RENDERED_CHARACTERS
    return {"comments": remarks, "listing": listing.of(source.name, text, here), "prose": is_prose and text}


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
    comments.remove(comment)
    with sources.opened(submission, request.user) as kept:
        return redirect(_line_url(pk, kept.blot(comment.path), comment.line))


def difference(request: StaffRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    earlier = access.versions(request.user, submission).filter(number__lt=submission.number)
    if not earlier:
        raise Http404
    asked = request.GET.get("since")
    since = next((each for each in earlier if str(each.number) == asked), list(earlier)[-1])
    with sources.opened(since, request.user) as before, sources.opened(submission, request.user) as after:
        found = list(changes.between(before, after))
    context = {"submission": submission, "since": since, "earlier": earlier, "changes": found}
    return render(request, "files/changes.html", context)


def download(request: StaffRequest, pk: int) -> FileResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    knows = "original" in request.GET or submission.history_search.is_clear  # of any secret in its history
    if knows and _gets_upload(request, submission):
        upload, name = submission.upload.open(), submission.upload_name
        return FileResponse(
            upload, as_attachment=True, filename=name, content_type="application/octet-stream"
        )
    copy = TemporaryFile()  # noqa: SIM115 (the response closes it)
    with sources.opened(submission, request.user) as kept:
        kept.pack(copy)
    return FileResponse(copy, as_attachment=True, filename=f"submission-{pk}.zip")


def _gets_upload(request: StaffRequest, submission: Submission) -> bool:
    """Its file name, wrapper folder and history would give away a hidden name, or which sample it is."""
    return bool(submission.candidate) and access.sees_names(request.user, submission.exercise.cycle)
