"""The registries that the operator has configured, and the addresses at which an installer finds them."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grading.errors import GraderError

PUBLIC = {
    "pypi": "https://pypi.org/simple",
    "npm": "https://registry.npmjs.org",
    "go": "https://proxy.golang.org",
    "maven": "https://repo.maven.apache.org/maven2",
    "gradle": "https://plugins.gradle.org/m2",
    "crates": "https://index.crates.io",
}
# On the loopback of an installer's own sandbox. Each has a port, since npm swaps only the host of an address.
PORTS = {name: port for port, name in enumerate(PUBLIC, 7101)}
ADDRESSES = {name: f"http://127.0.0.1:{port}" for name, port in PORTS.items()}
VARIABLES = {
    **dict.fromkeys(
        ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "PIPENV_PYPI_MIRROR"), f"{ADDRESSES['pypi']}/simple"
    ),
    **dict.fromkeys(("npm_config_registry", "YARN_NPM_REGISTRY_SERVER"), ADDRESSES["npm"]),
    "GOPROXY": ADDRESSES["go"],
    "GOSUMDB": "off",
}


def setting(name: str) -> str:
    return f"FLAGPANEL_{name.upper()}_REGISTRY"


def upstream(name: str) -> str:
    """A registry's address: from our setting, else from this host's own tool, else the public one."""
    address = os.environ.get(setting(name), "").strip()
    if address and not re.match(r"https?://[^/]", address):
        raise GraderError(f"{setting(name)} must be an address that starts with https:// or http://.")
    with suppress(OSError, ValueError, LookupError, SyntaxError, subprocess.SubprocessError):
        found = (each.strip() for each in ([address] if address else _configured(name)))
        address = next((each for each in found if re.match(r"https?://[^/]", each)), "")
    return (address or PUBLIC[name]).rstrip("/")


def npm_token(address: str) -> str | None:
    """The token that the operator's .npmrc holds for a registry."""
    place = re.escape(address.partition(":")[2])
    found = re.search(rf"(?m)^{place}/?:_authToken *= *(\S+)", _text(_npmrc()))
    return os.path.expandvars(found[1]) if found else None


def _configured(name: str) -> Iterator[str]:
    import tomllib

    variable, home = os.environ.get, Path.home()
    settings = Path(variable("XDG_CONFIG_HOME") or home / ".config")
    match name:
        case "pypi":
            yield from (variable(each, "") for each in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"))
            for path in (settings / "uv/uv.toml", "/etc/uv/uv.toml"):
                table = tomllib.loads(_text(path))
                yield from (index["url"] for index in table.get("index", []) if index.get("default"))
                yield table.get("index-url", "")
            pip = (Path(variable("PIP_CONFIG_FILE", "")), settings / "pip/pip.conf", home / ".pip/pip.conf")
            for file in (*pip, Path("/etc/pip.conf")):
                yield from re.findall(r"(?m)^index[-_]url *[=:] *(\S+)", _text(file))
        case "npm":
            yield variable("npm_config_registry") or _said("npm", "config", "get", "registry")
            yield from re.findall(
                r"(?m)^registry *= *(\S+)", _text(_npmrc())
            )  # npm hides one with a password
        case "go":
            yield from re.split("[,|]", variable("GOPROXY") or _said("go", "env", "GOPROXY"))
        case "maven":
            yield from _maven_mirrors(home / ".m2/settings.xml")
            yield from _maven_mirrors(Path("/etc/maven/settings.xml"))
        case "crates":
            cargo = Path(variable("CARGO_HOME") or home / ".cargo")
            table = tomllib.loads(_text(cargo / "config.toml") or _text(cargo / "config"))
            other = table["source"]["crates-io"]["replace-with"]
            mirror = table["source"].get(other) or table["registries"][other]
            yield "".join(re.findall(r"^sparse\+(.*)", mirror.get("registry") or mirror["index"]))


def _maven_mirrors(path: Path) -> Iterator[str]:
    from xml.etree import ElementTree

    for mirror in ElementTree.fromstring(_text(path) or "<none/>").iterfind(".//{*}mirror"):
        mirrored = set(re.split(r"[,\s]+", mirror.findtext("{*}mirrorOf", "")))
        if mirrored & {"*", "central", "external:*"} and "!central" not in mirrored:
            yield mirror.findtext("{*}url", "")


def _npmrc() -> str | Path:
    return os.environ.get("npm_config_userconfig") or Path.home() / ".npmrc"  # noqa: SIM112


def _text(path: str | Path) -> str:
    return Path(path).read_text() if Path(path).is_file() else ""


def _said(tool: str, *arguments: str) -> str:
    """Asked from the top folder, where no project's settings apply."""
    if not (found := shutil.which(tool)):
        return ""
    return subprocess.run([found, *arguments], capture_output=True, text=True, cwd="/", timeout=60).stdout
