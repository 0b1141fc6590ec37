"""Lays the OpenAPI document out for the reference page.

Swagger UI and ReDoc need inline styles or images that the content security policy refuses.
"""

import json
from collections import defaultdict
from typing import Any, NamedTuple

from django.conf import settings
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

Json = dict[Any, Any]


class Field(NamedTuple):
    name: str
    kind: SafeString
    is_required: bool
    description: str
    default: str


class Operation(NamedTuple):
    id: str
    method: str
    path: str
    summary: str
    description: str
    query: list[Field]
    media_type: str
    body: list[Field]
    answers: list[tuple[int, SafeString]]
    example: str


class Shape(NamedTuple):
    name: str
    description: str
    fields: list[Field]


def of(document: Json) -> dict[str, Any]:
    layout, topics = _Layout(document["components"]["schemas"]), defaultdict(list)
    for path, methods in document["paths"].items():
        for method, details in methods.items():
            topics[details["tags"][0]].append(layout.operation(method.upper(), path, details))
    return {"topics": dict(topics), "shapes": layout.shapes(), "rate": settings.API_RATE}


class _Layout:
    def __init__(self, schemas: Json) -> None:
        self._schemas = schemas
        self._linked: list[str] = []

    def operation(self, method: str, path: str, details: Json) -> Operation:
        content = details.get("requestBody", {}).get("content", {})
        media_type = next(iter(content), "")
        body = self._resolved(content[media_type]["schema"]) if content else {}
        query = [each for each in details["parameters"] if each["in"] == "query"]
        return Operation(
            details["operationId"],
            method,
            path,
            details["summary"],
            details["description"],
            [self._field(each["name"], each["schema"], each["required"]) for each in query],
            media_type,
            self._fields(body),
            [(code, self._answer(each)) for code, each in details["responses"].items() if code < 300],
            _curl(method, path, media_type, body),
        )

    def shapes(self) -> list[Shape]:
        """Every object that an operation links to. The list grows as their fields link to others."""
        found = []
        for name in self._linked:
            schema = self._schemas[name]
            found.append(Shape(name, schema.get("description", ""), self._fields(schema)))
        return sorted(found)

    def _answer(self, response: Json) -> SafeString:
        if content := response.get("content"):
            return self._kind(content["application/json"]["schema"])
        return SafeString("no body")

    def _fields(self, schema: Json) -> list[Field]:
        properties, required = schema.get("properties", {}), schema.get("required", [])
        return [self._field(name, each, name in required) for name, each in properties.items()]

    def _field(self, name: str, schema: Json, is_required: bool) -> Field:
        default = "" if schema.get("default") in (None, "") else json.dumps(schema["default"])
        return Field(name, self._kind(schema), is_required, schema.get("description", ""), default)

    def _resolved(self, schema: Json) -> Json:
        return self._schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def _kind(self, schema: Json) -> SafeString:
        match resolved := self._resolved(schema):
            case {"anyOf": options}:
                return format_html_join(" or ", "{}", ((self._kind(each),) for each in options))
            case {"enum": values}:
                return format_html_join(", ", "<code>{}</code>", ((each,) for each in values))
            case {"type": "array", "items": item}:
                return format_html("list of {}", self._kind(item))
            case {"properties": {"items": {"items": item}, "count": _}}:
                return format_html("a page of {}", self._kind(item))
            case {"properties": _, "title": name}:
                self._linked += [name] * (name not in self._linked)
                return format_html('<a href="#{}">{}</a>', name, name)
        word = resolved.get("format") or resolved["type"]
        return format_html("{}", {"binary": "file", "date-time": "time"}.get(word, word))


def _curl(method: str, path: str, media_type: str, body: Json) -> str:
    verb = "" if method == "GET" else f" -X {method}"
    lines = [f'curl{verb} -H "Authorization: Bearer $TOKEN"', f"{settings.SITE_URL}{path}"]
    if media_type == "application/json":
        example = {
            name: each["examples"][0] for name, each in body["properties"].items() if "examples" in each
        }
        lines += ["-H 'Content-Type: application/json'", f"-d '{json.dumps(example)}'"]
    elif media_type:
        lines.append("-F candidate_id={candidate_id} -F file=@work.zip")
    return " \\\n  ".join(lines)
