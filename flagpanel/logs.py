import logging
import re

# Candidates' links, and the one-time links of staff, carry their secret in the path.
SECRET_PATH = re.compile(r"/(c|welcome|password/set|account/address|demo)/[^\s'\"]+")


class WithoutTokens(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return SECRET_PATH.sub(r"/\1/[hidden]", super().format(record))
