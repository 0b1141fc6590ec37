"""Reads a reply's headers, and keeps its cookies as a browser would."""

import re
from email.message import Message
from fnmatch import fnmatchcase
from http.cookiejar import CookieJar, DefaultCookiePolicy
from io import BytesIO
from urllib.parse import urljoin, urlsplit, urlunsplit
from urllib.request import Request
from urllib.response import addinfourl

from grading.stages.service.client import Reply

ORIGIN = "http://localhost"
ADDRESSES = ("location", "content-location")
LINK = re.compile(r"<([^<>]*)>([^<]*)")
RELATION = re.compile(r"""\brel\s*=\s*("[^"]*"|[^;,\s]*)""", re.IGNORECASE)
DOMAIN = re.compile(r";\s*domain\s*=[^;]*", re.IGNORECASE)


def target_of(address: str, base: str) -> str:
    """The path and query of an address that came in reply to `base`. Its host is never contacted."""
    try:
        parts = urlsplit(urljoin(ORIGIN + base, address))
    except ValueError:
        return f"/{address}"
    return urlunsplit(("", "", f"/{parts.path.lstrip('/')}", parts.query, ""))


def matches(reply: Reply, name: str, wanted: str | bool, base: str) -> bool:
    """Whether a header is there, is absent, or has a value, in which * stands for any text."""
    values = reply.header(name)
    if isinstance(wanted, bool):
        return reply.status is not None and bool(values) is wanted
    items = [item for value in values for item in value.split(",")]
    forms = [*values, *items, *(item.partition(";")[0] for item in items)]
    if name.lower() in ADDRESSES:
        forms += (target_of(value, base) for value in values)
    pattern = wanted.lower().replace("[", "[[]").replace("?", "[?]") if wanted != "*" else "[*]"
    return any(fnmatchcase(form.strip().lower(), pattern) for form in forms)


def captured(reply: Reply, source: str) -> str | None:
    """The value of a header, of one link as `Link.next`, or of one cookie as `Set-Cookie.NAME`."""
    name, _, part = source.partition(".")
    values = reply.header(name)
    if name.lower() == "set-cookie":
        pairs = [value.partition(";")[0].strip() for value in values]
        found = (pair.partition("=")[2] for pair in pairs if pair.startswith(f"{part}="))
        return next(found, None) if part else "; ".join(pairs) or None
    if name.lower() == "link" and part:
        links = ((address, RELATION.search(rest)) for address, rest in LINK.findall(",".join(values)))
        return next((address for address, rel in links if rel and part in rel[1].strip('"').split()), None)
    return next(iter(reply.header(source)), None)


class Cookies:
    """One client's. It takes secure cookies and any domain, as the service is written for another address."""

    def __init__(self) -> None:
        self._jar = CookieJar(DefaultCookiePolicy(secure_protocols=("http",)))

    def header_for(self, target: str) -> dict[str, str]:
        request = Request(ORIGIN + target)
        self._jar.add_cookie_header(request)
        return request.unredirected_hdrs

    def keep(self, target: str, reply: Reply) -> None:
        headers = Message()
        for value in reply.header("Set-Cookie"):
            headers["Set-Cookie"] = DOMAIN.sub("", value)
        response = addinfourl(BytesIO(), headers, ORIGIN)
        self._jar.extract_cookies(response, Request(ORIGIN + target))  # type: ignore[arg-type]
