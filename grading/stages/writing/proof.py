"""Runs a review packet's own commands on its handout, to prove that the exercise is as the guide says."""

import json
from pathlib import Path

from grading.code import layout
from grading.languages import toolchains
from grading.packet import Packet
from grading.packet.writing import Proof
from grading.report.checks import Check, Status
from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import Outcome

SECONDS = 30


def prove(packet: Packet) -> list[Check]:
    return [_prove(proof, packet) for proof in packet.spec.writing.proofs] if packet.spec.writing else []


def _prove(proof: Proof, packet: Packet) -> Check:
    problem = _missing(proof, packet) or _problem(proof, _run(proof, packet))
    if problem:
        return Check(proof.id, Status.FAIL, f"{proof.title}: not so. {problem}")
    return Check(proof.id, Status.PASS, f"{proof.title}.")


def _missing(proof: Proof, packet: Packet) -> str | None:
    if absent := set(proof.only).difference(_files(packet.handout)):
        return f"handout/ has no {min(absent)}."
    if proof.overlay and not _files(packet.private / proof.overlay):
        return f"private/{proof.overlay}/ has no files."
    return None


def _run(proof: Proof, packet: Packet) -> Outcome:
    files = {
        name: path for name, path in _files(packet.handout).items() if name in proof.only or not proof.only
    }
    if proof.overlay:
        files |= _files(packet.private / proof.overlay)
    with Sandbox(toolchains()) as box:
        for name, path in files.items():
            box.write(name, path.read_bytes())
        return box.run(proof.run, timeout=SECONDS)


def _files(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in layout.files(folder)}


def _problem(proof: Proof, outcome: Outcome) -> str | None:
    if not outcome.ok:
        return f"`{proof.run}` {outcome.ending}: {outcome.log[-500:].strip()}"
    if proof.prints is None or _as_json(outcome.stdout) == proof.prints:
        return None
    return f"`{proof.run}` should print {json.dumps(proof.prints)}, and printed {outcome.log[:500].strip()}"


def _as_json(output: bytes) -> object:
    try:
        return json.loads(output)
    except ValueError:
        return None
