"""A submission made from a table of files, as a stage would be given it."""

from grading.context import Context
from grading.packet import load

PACKET = load("retry-gate")


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def context_for(folder, files, packet=PACKET, **options):
    return Context(packet, write(folder, files), **options)


def run_in(context, command, **options):
    with context.sandbox() as box:
        return box.run(command, **options)
