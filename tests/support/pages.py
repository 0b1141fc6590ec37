"""A page as a browser holds it: loaded once, with its hidden fields, and sent whenever the test chooses."""

import json
from urllib.parse import urljoin, urlsplit

import lxml.html
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import resolve

CHOOSES_THE_DEED = ("action", "step")


class Page:
    def __init__(self, client, response):
        assert response.status_code == 200
        self.client, self.response = client, response
        self.path = response.wsgi_request.get_full_path()
        self.html = lxml.html.fromstring(response.text)
        for field in self.html.xpath("//input[@type='hidden'][not(@value)]"):
            field.set("value", "")

    @classmethod
    def open(cls, client, path):
        return cls(client, client.get(path, follow=True))

    def senders(self):
        """Every button that posts, and every form that posts without one."""
        buttons = self.html.xpath(
            "//button[not(@type='button')] | //form[@id][not(.//button) or @data-autosave]"
        )
        return [each for each in buttons if self._address(each)]

    def sender(self, label):
        found = [
            each for each in self.senders() if label in (each.get("id"), each.get("aria-label"), _words(each))
        ]
        assert found, f"No {label!r} among {[_words(each) for each in self.senders()]}"
        return found[0]

    def deed(self, sender):
        """What a sender does, whichever page and row it is on."""
        name = sender.get("name", "")
        route = resolve(urlsplit(self._address(sender)).path).url_name
        return (
            f"{route} {name}={sender.get('value')}" if name in CHOOSES_THE_DEED else f"{route} {name}".strip()
        )

    def values(self, label):
        fields = {}
        for name, value in self._form(self.sender(label)).form_values():
            fields.setdefault(name, []).append(value.removeprefix("\n").replace("\n", "\r\n"))
        return fields

    def press(self, label, /, **typed):
        """A value in bytes is sent as a file."""
        sender = self.sender(label)
        form = self._form(sender)
        fields = self.values(label) | json.loads(sender.get("hx-vals", "{}"))
        fields |= {sender.get("name"): sender.get("value", "")} if sender.get("name") else {}
        for name, value in typed.items():
            fields[name] = SimpleUploadedFile("work.zip", value) if isinstance(value, bytes) else value
        by_htmx = sender.get("hx-post") or form.get("hx-post")
        return self.client.post(
            self._address(sender), fields, headers={"HX-Request": "true"} if by_htmx else {}
        )

    def _form(self, sender):
        if named := sender.get("form") or "".join(sender.xpath("ancestor::*/@hx-include")).lstrip("#"):
            return self.html.get_element_by_id(named)
        return next(iter(sender.xpath("ancestor-or-self::form")), lxml.html.Element("form"))

    def _address(self, sender):
        form = self._form(sender)
        if (
            address := sender.get("data-save")
            or sender.get("hx-post")
            or sender.get("formaction")
            or form.get("hx-post")
        ):
            return address
        if form.get("method") == "post" or (form.get("action") and form.get("hx-target")):
            return urljoin(self.path, form.get("action", ""))
        return None


def _words(element):
    return " ".join(" ".join(element.xpath("text() | span/text()")).split())
