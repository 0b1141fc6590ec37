"""Ways to give each user a number from 0 to 99. A recipe is written as `sha256(FLAG_KEY:USER_ID)[:8]`."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from grading.packet.tables import RECIPE

MODULO_ID = "modulo-id"
HASH_NAMES = {"md5": "MD5", "sha1": "SHA-1", "sha256": "SHA-256", "sha512": "SHA-512"}


class Recipe(NamedTuple):
    algorithm: str
    text: str
    digits: str  # a slice of the hex digest

    @classmethod
    def parse(cls, recipe: str) -> Self:
        match = re.match(RECIPE, recipe)
        assert match, "the packet's schema admits no other recipe"
        return cls(*match.groups())

    def __str__(self) -> str:
        return f"{self.algorithm}({self.text})[{self.digits}]"

    @property
    def from_start(self) -> bool:
        return self.digits == ":8"

    @property
    def user_only(self) -> "Recipe":
        return self._replace(text="USER_ID")

    @property
    def in_words(self) -> str:
        end = "first" if self.from_start else "last"
        return f"the {end} 8 hex digits of {HASH_NAMES[self.algorithm]} of `{self.text}`"


def buckets(bucket: str, flag_key: str, user_ids: Sequence[str]) -> list[int]:
    if bucket == MODULO_ID:
        return [int(user_id) % 100 for user_id in user_ids]
    recipe = Recipe.parse(bucket)
    before, _, after = recipe.text.replace("FLAG_KEY", flag_key).partition("USER_ID")
    digest, digits = getattr(hashlib, recipe.algorithm), slice(8) if recipe.from_start else slice(-8, None)
    return [int(digest(f"{before}{id_}{after}".encode()).hexdigest()[digits], 16) % 100 for id_ in user_ids]
