"""What the API's operations share: the token, refusals and paged lists."""

from collections.abc import Callable, Iterable, Sequence
from http import HTTPStatus
from typing import Annotated, Any, Generic, TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest
from ninja.errors import AuthenticationError, HttpError
from ninja.security import HttpBearer
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from flagpanel.demo import entry
from flagpanel.domain import tokens
from flagpanel.models import Cycle, User

LARGEST_ID = 2**63 - 1
NO_TOKEN = "Send a token that works, as Authorization: Bearer TOKEN."

T = TypeVar("T")
Id = Annotated[int, Field(ge=1, le=LARGEST_ID)]
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00]*$")
]  # no database takes NUL


class ApiRequest(HttpRequest):
    """`auth` is the token's owner. Never read `user`: a browser's session counts for nothing here."""

    auth: User


class TooFast(HttpError):
    def __init__(self, seconds: int) -> None:
        super().__init__(HTTPStatus.TOO_MANY_REQUESTS, f"This token is over its rate. Wait {seconds} s.")
        self.seconds = seconds


class Bearer(HttpBearer):
    def __call__(self, request: HttpRequest) -> User:
        owner: User | None = super().__call__(request)
        if not owner:
            raise AuthenticationError(message=NO_TOKEN)
        return owner

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        found = tokens.use(token.strip())
        if not found or (found.owner.is_demo and entry.is_over_for(found.owner)):
            return None
        if seconds := tokens.count_request(found):
            raise TooFast(seconds)
        return found.owner


class Input(BaseModel):
    # A misspelt `send_email` must not be passed over, and the email sent.
    model_config = ConfigDict(extra="forbid")


class Problem(BaseModel):
    """Why a request was refused. Nothing was changed."""

    detail: str = Field(description="One or more sentences, for a person to read.")


def answers(successes: dict[int, Any]) -> dict[Any, Any]:
    """An operation's responses, with the refusals that any of them can give."""
    return {**successes, frozenset({400, 401, 403, 404, 409, 413, 422, 429}): Problem}


def require_writable(user: User, cycle: Cycle) -> None:
    if cycle.is_demo and not user.is_demo:
        raise PermissionDenied("The demo is read-only for real accounts, as its visitors would see it all.")


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=500, description="The most items to return, up to 500.")
    offset: int = Field(0, ge=0, le=10**9, description="How many items to skip.")


class Page(BaseModel, Generic[T]):
    items: list[T]
    count: int


def page_of(
    rows: QuerySet[Any, Any], paging: Paging, present: Callable[[Sequence[Any]], Iterable[T]]
) -> dict[str, Any]:
    """Oldest first, so that a new row moves no other to another page."""
    shown = list(rows.order_by("pk")[paging.offset : paging.offset + paging.limit])
    return {"items": list(present(shown)), "count": rows.count()}
