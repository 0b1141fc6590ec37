from typing import Annotated, dataclass_transform

from msgspec import Meta, Struct

# A message about a mistake quotes the description, so each completes "It must be ...".
Slug = Annotated[
    str,
    Meta(
        pattern=r"\A[a-z0-9][a-z0-9_-]{0,59}\Z",
        description="at most 60 lower-case letters, digits and hyphens, such as late-fees",
    ),
]
InnerPath = Annotated[
    str,
    Meta(
        pattern=r"\A(?!/)(?!(.*/)?\.\.(/|\Z))[^\\\x00-\x1f]{1,200}\Z",
        description="a relative path with forward slashes and no .. in it",
    ),
]


@dataclass_transform(frozen_default=True)  # tells type checkers that subclasses are frozen too
class Strict(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table that people write, where a misspelt key must be an error and not a silent default."""
