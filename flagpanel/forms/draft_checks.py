"""Forms for the checks that a manager writes: a REST API's requests, and what to look for in a review."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from django import forms
from django.http import QueryDict
from msgspec import UNSET

from flagpanel.domain import drafts
from flagpanel.forms.common import LONGEST_TEXT
from flagpanel.forms.drafts import SPARE_GROUPS, SectionForm
from flagpanel.models import PacketDraft
from grading.packet.service import REQUEST, Script, Step
from grading.packet.writing import CITES_FILES, WITHIN_WORD_CAP, Rule, Topic
from grading.prose.phrases import check_phrases
from grading.report.checks import Status

RESTARTS = {"restart": "SIGTERM", "crash": "SIGKILL"}
WAIT = re.compile(r"wait (\d+(?:\.\d+)?) ?(?:s|seconds?)?", re.IGNORECASE)
FROM_HEADER = "header "
DENIAL = "This does not hold: "  # before a claim, where no fault is given
FLAGS: dict[str, bool] = {"(any)": True, "(none)": False}  # in place of a header's value


def _text(label: str, placeholder: str = "", **options: Any) -> forms.CharField:
    widget = forms.TextInput({"placeholder": placeholder})
    return forms.CharField(label=label, required=False, max_length=1000, widget=widget, **options)


class AreaField(forms.CharField):
    def __init__(self, label: str, placeholder: str = "", **options: Any) -> None:
        widget = forms.Textarea({"rows": 2, "placeholder": placeholder, "spellcheck": "false"})
        super().__init__(label=label, required=False, max_length=LONGEST_TEXT, widget=widget, **options)


class LinesField(AreaField):
    def prepare_value(self, value: list[str] | str | None) -> str | None:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: str) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class PairsField(AreaField):
    """Lines of `name: value`."""

    def prepare_value(self, value: dict[str, object] | str | None) -> str | None:
        if not isinstance(value, dict):
            return value
        words = {flag: word for word, flag in FLAGS.items()}
        return "\n".join(f"{name}: {words[it] if isinstance(it, bool) else it}" for name, it in value.items())

    def clean(self, value: str) -> dict[str, str]:
        lines = [line.partition(":") for line in super().clean(value).splitlines() if line.strip()]
        if not all(name.strip() and it.strip() for name, _, it in lines):
            raise forms.ValidationError("Give a name, a colon and a value on each line.")
        return {name.strip(): it.strip() for name, _, it in lines}


class RequestField(forms.CharField):
    def clean(self, value: str) -> str:
        method, _, path = super().clean(value).partition(" ")
        if not REQUEST.fullmatch(request := f"{method.upper()} {path.strip()}"):
            raise forms.ValidationError("Give a method and a path, such as GET /items.")
        return request


def _step_fields(step: Step | None) -> dict[str, forms.Field]:
    fields: dict[str, forms.Field] = {
        "send": _text("Request", "POST /notes"),
        "body": AreaField("Body", '{"text": "{A}"}'),
        "status": _text("Expected status", "201, 2xx, 400 or 422"),
        "has": AreaField("JSON that the reply must contain", '{"text": "{A}"}'),
        "capture": PairsField(
            "Values to keep for later steps",
            "id: note.id\naddress: header Location",
            help_text="Use one as {id}.",
        ),
        "headers": PairsField("Headers to send", "X-User: {A}\nAuthorization: (none)"),
        "has_headers": PairsField("Headers that the reply must have", "Location: /notes/*\nETag: (any)"),
        "lacks": LinesField("Fields that the reply must not have", "password"),
        "text": _text("Text that the reply must contain"),
        "lacks_text": _text("Text that it must not contain"),
        "length": _text("Items in its list", "2, at least 1"),
        "within": forms.FloatField(
            label="Seconds to keep trying", required=False, min_value=0.1, max_value=120, step_size=0.1
        ),
        "times": forms.IntegerField(label="Times to send it", required=False, min_value=1, max_value=200),
        "given": forms.BooleanField(
            label="Groundwork: if it fails, the check is inconclusive", required=False
        ),
    }
    for name, value in (_shown(step) if step else {}).items():
        if name in fields:
            fields[name].initial = value
    return fields


def _shown(step: Step) -> dict[str, Any]:
    """A step as its fields show it."""
    values: dict[str, Any] = msgspec.to_builtins(step)
    words = {signal: word for word, signal in RESTARTS.items()}
    values["send"] = step.send or (f"wait {step.wait:g}" if step.wait else words[str(step.restart)])
    for field, value in (("body", step.json), ("has", step.has)):
        if value is not UNSET:
            values[field] = json.dumps(value, ensure_ascii=False)
    values["capture"] = step.capture | {name: FROM_HEADER + it for name, it in step.capture_headers.items()}
    return values


def _step(typed: dict[str, Any]) -> Step:
    """Raises ValidationError, with the key of the field that is wrong as its code."""
    values = {key: value for key, value in typed.items() if value}
    send = values.pop("send", "")
    if (wait := WAIT.fullmatch(send)) or send.lower() in RESTARTS:
        if values:
            raise forms.ValidationError("A restart or a wait takes nothing else.", "send")
        values = {"wait": float(wait[1])} if wait else {"restart": RESTARTS[send.lower()]}
    else:
        try:
            values = _request(values) | {"send": RequestField().clean(send)}
        except forms.ValidationError as error:
            raise forms.ValidationError(
                error.messages[0], error.code if error.code in typed else "send"
            ) from None
    try:
        return msgspec.convert(values, Step)
    except msgspec.ValidationError as error:
        key = "status" if "status" in str(error) else "length" if "length" in str(error) else "send"
        raise forms.ValidationError(f"{str(error).partition(' - at ')[0]}.", key) from None


def _request(values: dict[str, Any]) -> dict[str, Any]:
    if "has" in values:
        values["has"] = _json(values["has"], "has")
    if re.match(r'\[|\{\s*["\'}]|\{\s*\w+\s*:', values.get("body", "")):
        try:
            values["json"] = _json(values["body"], "body")
            del values["body"]
        except forms.ValidationError:
            # With its content type given, it is sent as typed: malformed on purpose, or holding a null.
            if "content-type" not in map(str.lower, values.get("headers", {})):
                raise
    for key in ("headers", "has_headers"):
        values[key] = {name: FLAGS.get(it.lower(), it) for name, it in values.get(key, {}).items()}
    kept = values.pop("capture", {})
    headers = {
        name: it[len(FROM_HEADER) :] for name, it in kept.items() if it.lower().startswith(FROM_HEADER)
    }
    paths = {name: it for name, it in kept.items() if name not in headers}
    return {**values, "capture": paths, "capture_headers": headers}


def _json(text: str, key: str) -> Any:
    as_typed = " To send it as it is, add a Content-Type header." if key == "body" else ""
    if r"\u0000" in text:  # PostgreSQL cannot store it
        raise forms.ValidationError(rf"A draft cannot hold \u0000.{as_typed}", key)
    try:
        value = msgspec.json.decode(text)
        msgspec.toml.encode({"value": value})
    except (msgspec.DecodeError, RecursionError) as error:
        problem = str(error).removeprefix("JSON is malformed: ")
        raise forms.ValidationError(f"This is not JSON: {problem}.{as_typed}", key) from None
    except TypeError:
        advice = as_typed or " List that field among those that the reply must not have."
        raise forms.ValidationError(f"A packet cannot hold null.{advice}", key) from None
    return value


class StepsForm(SectionForm):
    """A form with a list of steps. A step whose fields are all blank is removed."""

    section = drafts.CHECKS

    def add_steps(self, steps: list[Step]) -> None:
        for number, step in enumerate([*steps, *[None] * SPARE_GROUPS], 1):
            self.add_group(f"step-{number}", **_step_fields(step))

    def steps(self) -> list[Step]:
        steps = []
        for names, typed in self.cleaned_groups():
            if any(typed.values()) and self.errors.keys().isdisjoint(names.values()):
                try:
                    steps.append(_step(typed))
                except forms.ValidationError as error:
                    self.add_error(names[str(error.code)], error)
        return steps


class ServiceForm(StepsForm):
    """What all of an API's checks share."""

    probe = RequestField(
        label="A harmless request",
        max_length=1000,
        help_text="Any reply to it shows that the server is ready.",
    )
    headers = PairsField("Headers for every request", "Authorization: Bearer {token}")
    cookies = forms.BooleanField(label="Keep cookies within each check, as a browser would", required=False)

    def __init__(self, data: QueryDict | None, *, draft: PacketDraft) -> None:
        super().__init__(data, draft=draft)
        self.add_steps(self.plan.setup)

    def clean(self) -> None:
        self.cleaned_data["setup"] = steps = self.steps()
        if any(step.restart for step in steps):
            raise forms.ValidationError("Only a check can restart the server.")


class ScriptForm(StepsForm):
    """One check of an API. With an id that the draft does not have, it is a new one."""

    claim = forms.CharField(
        label="What holds when it passes",
        max_length=300,
        widget=forms.TextInput({"placeholder": "A note can be read back."}),
    )
    fault = _text("What is wrong when it fails", "A note is lost.")
    question = _text("A question for the call, if it fails")
    advisory = forms.BooleanField(label="Only inform the scorer, and never move the verdict", required=False)
    fresh = forms.BooleanField(label="Start the server anew, with nothing from other checks", required=False)
    skips_setup = forms.BooleanField(label="Skip the steps that begin every check", required=False)

    def __init__(self, data: QueryDict | None, *, draft: PacketDraft, check_id: str) -> None:
        super().__init__(data, draft=draft)
        self.script = next((script for script in self.plan.scripts if script.id == check_id), None)
        if self.script:
            self.initial.update({**msgspec.structs.asdict(self.script), "skips_setup": not self.script.setup})
            if self.script.fault == DENIAL + self.script.claim:
                self.initial["fault"] = ""
        self.add_steps(self.script.steps if self.script else [])

    def clean(self) -> None:
        steps, typed = self.steps(), self.cleaned_data
        if self.errors:
            return
        if not steps:
            raise forms.ValidationError("A check needs at least one request.")
        script = Script(
            self.script.id if self.script else drafts.free_slug(typed["claim"], self.plan.checks),
            typed["claim"],
            typed["fault"] or DENIAL + typed["claim"],
            steps,
            advisory=typed["advisory"],
            question=typed["question"] or None,
            fresh=typed["fresh"],
            setup=not typed["skips_setup"],
        )
        scripts = {each.id: each for each in self.plan.scripts} | {script.id: script}
        typed["scripts"] = list(scripts.values())


class ReviewForm(SectionForm):
    """A topic with no title and no phrases is removed."""

    section = drafts.CHECKS

    word_cap = forms.IntegerField(required=False, min_value=1, max_value=100_000, help_text="Blank for none.")
    cited = LinesField("Files that the review should name", help_text="One to a line.")

    def __init__(self, data: QueryDict | None, *, draft: PacketDraft) -> None:
        super().__init__(data, draft=draft)
        self.topics: list[Topic | None] = [*self.plan.topics, *[None] * SPARE_GROUPS]
        for number, topic in enumerate(self.topics, 1):
            self.add_group(
                f"topic-{number}",
                title=_text("What to look for", "The cache is never cleared", initial=topic and topic.title),
                find=LinesField(
                    "Phrases that show it", "stale\nnever .. expir*", initial=topic and topic.rules[0].find
                ),
            )

    def clean(self) -> None:
        if not self.errors:
            self.cleaned_data["topics"] = list(self._topics())

    def _topics(self) -> Iterator[Topic]:
        taken = {*self.plan.checks, CITES_FILES, WITHIN_WORD_CAP}
        for old, (names, typed) in zip(self.topics, self.cleaned_groups(), strict=True):
            title, find = typed["title"], [phrase.lower() for phrase in typed["find"]]
            if title and find:
                try:
                    check_phrases(find, {})
                except ValueError as mistake:
                    self.add_error(names["find"], f"{str(mistake).capitalize()}.")
                taken.add(topic_id := old.id if old else drafts.free_slug(title, taken))
                rule = Rule(Status.PASS, f"Words were found for “{title}”.", find)
                yield Topic(topic_id, [rule], f"Nothing was found for “{title}”.", title)
            elif title or find:
                self.add_error(names["find" if title else "title"], "Give both, or clear both to remove it.")
