"""A candidate's own git, with none of this machine's settings."""

import os
import subprocess

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_TERMINAL_PROMPT": "0",
    **{f"GIT_{role}_NAME": "Some Body" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "somebody@example.com" for role in ("AUTHOR", "COMMITTER")},
}


class Git:
    def __init__(self, folder, address):
        self.folder, self.address = folder, address
        folder.mkdir()

    def run(self, *arguments, fails=False):
        """Returns all that it printed."""
        done = subprocess.run(
            ["git", *arguments], cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=120
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def clone(self, *options, fails=False):
        return self.run("clone", *options, self.address, ".", fails=fails)

    def init(self, branch="main"):
        self.run("init", "--initial-branch", branch)
        self.run("remote", "add", "origin", self.address)

    def commit(self, files, *options, subject="Work"):
        for name, content in files.items():
            (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.run("add", "--all")
        self.run("commit", "--allow-empty", "--message", subject, *options)

    def push(self, *arguments, fails=False):
        return self.run("push", *(arguments or ["origin", "HEAD"]), fails=fails)

    @property
    def head(self):
        return self.run("rev-parse", "HEAD").strip()
