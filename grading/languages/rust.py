"""Rust, built by Cargo."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from shlex import quote

from grading.languages.base import BUILD_FOLDER, Language, Standing, reporting
from grading.languages.installation import Installation, Keep, Step
from grading.languages.project import Project
from grading.languages.registries import ADDRESSES
from grading.runtimes.host import SYSTEM_PATH
from grading.sandbox.contents import BIN, Contents

CARGO_HOME, RESOLVED = "/opt/cargo", "/opt/cargo/resolved"
PROGRAM = f"{BUILD_FOLDER}/program"
SETTINGS = f"""[source]
crates-io.replace-with = "relay"
relay.registry = "sparse+{ADDRESSES["crates"]}/"
"""
VARIABLES = {
    "CARGO_HOME": CARGO_HOME,
    "CARGO_NET_OFFLINE": "true",
    "CARGO_BUILD_JOBS": "2",
    # Debugging data and incremental state are most of a build's size, and its disk is in memory.
    "CARGO_INCREMENTAL": "0",
    **{f"CARGO_PROFILE_{profile}_DEBUG": "false" for profile in ("DEV", "TEST", "RELEASE")},
}
# Given as the runner, it has `cargo run` hand over the program that it would have started.
KEEP_PROGRAM = f'#!/bin/sh\nmkdir -p {BUILD_FOLDER} && cp "$1" {PROGRAM}\n'
AS_RUNNER = quote("target.'cfg(all())'.runner='keep-program'")
PACKAGE = r"""(?ms)^\[package\].*?^\s*name *= *["']([\w-]+)"""
TOOLCHAIN = r"""^\s*(?:channel *= *["'])?(1\.\d+)"""
# Files whose presence makes a target. With empty ones in their place, Cargo builds only the dependencies.
TARGETS = r"(?:.*/)?(?:build|src/(?:lib|main|bin/[^/]+|bin/[^/]+/main))\.rs"


class Rust(Language):
    name = "rust"
    suffixes = (".rs",)
    manifests = ("Cargo.toml",)

    tools = {"cargo": "Rust", "rustc": "Rust"}
    toolchain = "rust"
    version_files = {
        "rust-toolchain.toml": TOOLCHAIN,
        "rust-toolchain": TOOLCHAIN,
        "Cargo.toml": r"""^rust-version *= *["'](?P<least>[\d.]+)""",
        ".tool-versions": r"^rust (1\.\d+)",
    }

    grammar = "tree_sitter_rust"
    nodes = {
        "comment": "line_comment block_comment",
        "string": "string_literal raw_string_literal char_literal",
        "function": "function_item",
        "block": "block",
        "if": "if_expression",
        "else": "else_clause",
    }
    syntax_error = r"(?m)^error: (?:expected|unexpected|mismatched closing|this file contains an unclosed)"
    obstacles = {
        r"requires rustc ([\d.]*\d)": "It needs Rust {0}, and the sandbox has {runtime}",
        r"E0554|E0658|feature `edition\d+` is required": "It needs a feature that {runtime} lacks",
        r"--offline was specified|offline mode": "A crate that it needs could not be installed",
    }

    compiler = r"rustc .+|cargo build\b.*"
    commands = r"cargo run\b"
    main = r"(?m)^\s*(?:pub )?(?:async )?fn main\(|#\[(?:rocket::)?launch\]"
    serves = r"\b(?:run|serve)\(|TcpListener|Server::|rocket::"

    test_files = r"(?!(?:.*/)?src/)(?:.*/)?tests/.*"  # a module of tests under src/ is part of the crate
    runner_files = r"\.cargo/config(?:\.toml)?|\.config/nextest\.toml"
    runner_code = r"\bprocess::exit\(0\)"
    runner_settings = {
        "Cargo.toml": ("test", "*.autotests", "lib.harness", "profile.test", "dev-dependencies+")
    }

    def provide(self, contents: Contents, project: Project) -> None:
        if not (project.written_in(self) and (rust := self.mount(contents, project))):
            return
        contents.environment |= VARIABLES
        contents.add_text(f"{CARGO_HOME}/config.toml", SETTINGS)
        contents.add_text(f"{BIN}/keep-program", KEEP_PROGRAM)
        if not rust.is_hosts:  # it links with a compiler of conda-forge's, under a name of its own
            own = f"exec {rust.home}/bin/*-conda-linux-gnu-gcc"
            if not shutil.which("cc", path=SYSTEM_PATH):
                contents.add_text(f"{BIN}/cc", f'#!/bin/sh\n{own} "$@"\n')

    def install(self, installation: Installation, contents: Contents, test_command: str) -> None:
        project = installation.project
        if not (project.written_in(self) and (rust := self.runtime(project))):
            return
        if re.search(r"(?m)^\[.*dependencies(?:\.|\]\s*(?:#.*\s*)*\w)", installation.text(r"Cargo\.toml")):
            self._install_crates(installation, contents)
        cargo = f"{rust.home}/bin/cargo"
        script = '#!/bin/sh\ncase "$1" in +*) shift;; esac\ncase "$1" in fetch|clean|update) exit;; esac\n'
        if test_command:
            script += f'case "$1" in test|t) exec {reporting(contents, "cargo")} {cargo} "$@";; esac\n'
        contents.add_text(f"{BIN}/cargo", f'{script}exec {cargo} "$@"\n')

    def _install_crates(self, installation: Installation, contents: Contents) -> None:
        project, manifests = installation.project, installation.text(r"Cargo\.toml")
        files = installation.named(r"Cargo\.(?:toml|lock)")
        top = min(files, key=lambda path: path.count("/")).rpartition("/")[0]
        for path in project.written_in(self):
            is_named = re.search(rf"""["'/]{re.escape(path.stem)}(?:\.rs)?["']""", manifests)
            if is_named or re.fullmatch(TARGETS, project.relative(path)):
                files[installation.place(path)] = b"fn main() {}\n"
        # The two profiles differ on overflow, so theirs is used.
        commands = installation.scripts() + installation.text(r"(?i)readme.*|Makefile|Dockerfile")
        release = "--release" * bool(re.search(r"cargo .*(?:--release|-r\b)", commands))
        own = " ".join(f"-p {name}" for name in re.findall(PACKAGE, manifests))
        command = f"""cargo build --workspace {release} && cargo test --workspace --no-run; status=$?
            cargo clean -q {own}; cargo clean -q --release {own}
            rm -f target/.rustc_info.json target/*/.cargo*lock
            mkdir -p {RESOLVED} && cp Cargo.lock {RESOLVED}; exit $status"""
        keep = {f"{CARGO_HOME}/registry": Keep.MOUNT, RESOLVED: Keep.MOUNT, f"{top}/target": Keep.LINK}
        online = {"CARGO_NET_OFFLINE": "false"}
        layer = installation.run(Step("rust", self.label(project), command, keep, files, online, cwd=top))
        layer.add_to(contents)
        if not layer.ok:
            installation.failed("cargo build", layer)
        if lock := layer.read(RESOLVED, "Cargo.lock"):
            contents.add_file(f"{top}/Cargo.lock", lock)

    def run_file(self, project: Project, path: Path) -> Iterator[str]:
        if path.name == "build.rs" or not re.search(self.main, project.read(path)):
            return
        if not (crate := project.folder_with("Cargo.toml", path)):
            yield f"rustc --edition 2021 -O -o /tmp/program {project.argument(path)} && /tmp/program"
            return
        manifest, within = project.read(crate / "Cargo.toml"), path.relative_to(crate).as_posix()
        command = "cargo run -q"
        if crate != project.root:
            command += f" --manifest-path {project.argument(crate / 'Cargo.toml')}"
        tables = (table for table in re.findall(r"\[\[bin\]\]([^[]*)", manifest) if f'"{within}"' in table)
        named = re.search(r'name *= *"([\w-]+)', next(tables, "")) or re.match(r"src/bin/([\w-]+)", within)
        if named := named or (re.search(PACKAGE, manifest) if within == "src/main.rs" else None):
            has_others = (crate / "src/bin").is_dir() or "[[bin]]" in manifest
            yield f"{command} --bin {named[1]} --" if has_others else f"{command} --"

    def start_commands(self, project: Project) -> Iterator[tuple[Standing, str, str]]:
        return self.programs(project)

    def test_commands(self, project: Project, files: list[Path]) -> Iterator[str]:
        if manifest := project.read("Cargo.toml"):
            yield "cargo test --workspace" if "[workspace" in manifest else "cargo test"

    def compile_apart(self, step: str, project: Project) -> tuple[str, str] | None:
        # Cargo hands the program whatever follows its own options, with or without `--`.
        option = r" (?:(?:--(?:bin|package|example|features|manifest-path|profile)|-p|-F) \S+|--?\w\S*)"
        found = re.fullmatch(rf"((?:\w+=\S+ )*)(?:exec )?cargo run((?:{option})*)(?: --)?( .*)?", step)
        if not found:
            return None
        variables, options, arguments = found.groups("")
        return f"{variables}cargo run{options} --config {AS_RUNNER}", f"{variables}{PROGRAM}{arguments}"
