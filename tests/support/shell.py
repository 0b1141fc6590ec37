"""Python inside an installation. One process answers every script, as starting Django takes a second."""

import json
import subprocess
import sys
import traceback


class Shell:
    def __init__(self, environment):
        self.environment = dict(environment)
        self._process = None

    def evaluate(self, script):
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", __file__],
            env={**self.environment, "DJANGO_SETTINGS_MODULE": "flagpanel.settings"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        print(json.dumps(script), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        assert "result" in answer, answer["error"]
        return answer["result"]

    def close(self):
        if self._process:
            self._process.communicate()
            self._process = None


def _answer_scripts():
    import django
    from django.db import connections

    answers, sys.stdout = sys.stdout, sys.stderr
    django.setup()
    for line in sys.stdin:
        names = {}
        try:
            exec(f"from flagpanel.models import *\n{json.loads(line)}", names)
            answer = json.dumps({"result": names["result"]}, default=str)
        except Exception:
            answer = json.dumps({"error": traceback.format_exc()})
        connections.close_all()  # the test may replace the database next
        print(answer, file=answers, flush=True)


if __name__ == "__main__":
    _answer_scripts()
