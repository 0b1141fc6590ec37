"""The languages that submissions come in. Each subclass of `Language` in this package is one of them."""

from importlib import import_module
from pathlib import PurePath
from pkgutil import iter_modules

from grading.languages.base import Language

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

LANGUAGES = {kind.name: kind() for kind in Language.kinds}
_BY_SUFFIX = {suffix: language for language in LANGUAGES.values() for suffix in language.suffixes}


def language_of(path: PurePath) -> Language | None:
    return _BY_SUFFIX.get(path.suffix.lower())
