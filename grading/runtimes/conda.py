"""Installs one package from conda-forge: `conda.py CHANNEL SPEC FOLDER PREFIX [alone]`.

It is a program of its own, so that it can be given a time limit and leaves no threads in a worker.
FOLDER/prefix is filled with what will work once it is mounted at PREFIX. No package's scripts are run.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, MatchSpec, Subdir, VirtualPackage, install, solve


async def main(channel: str, spec: str, folder: Path, prefix: str, *, alone: bool) -> None:
    gateway = Gateway(cache_dir=folder / "index")
    platforms = [Subdir.current(), Subdir("noarch")]
    records = await solve([channel], [spec], gateway, platforms, virtual_packages=VirtualPackage.detect())
    await install(
        [record for record in records if not alone or MatchSpec(spec).matches(record)],
        folder / "prefix",
        cache_dir=folder / "packages",
        alternative_target_prefix=prefix,
        execute_link_scripts=False,
        show_progress=False,
    )


if __name__ == "__main__":
    channel, spec, folder, prefix, *alone = sys.argv[1:]
    try:
        asyncio.run(main(channel, spec, Path(folder), prefix, alone=bool(alone)))
    except Exception as problem:  # the library's errors share no class
        print(" ".join(str(problem).split()) or type(problem).__name__, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # the library's threads now and then crash an interpreter that is shutting down
