"""A candidate's upload on a slow line."""

from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlsplit

import requests


class SlowUpload(closing):
    """Sends the request's head at once, and its body only when told to."""

    def __init__(self, page, data, file_name="review.md", headers=None, **options):
        url = urlsplit(f"{page}upload/")
        request = requests.Request("POST", url.geturl(), headers, files={"file": (file_name, data)}).prepare()
        kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
        self.connection, self.unsent = kind(url.netloc, timeout=120, **options), request.body
        super().__init__(self)
        self.connection.request("POST", url.path, headers=request.headers)
        self.send(1)

    def send(self, size):
        self.connection.send(self.unsent[:size])
        self.unsent = self.unsent[size:]

    def finish(self):
        self.send(len(self.unsent))
        return self.connection.getresponse()

    def close(self):
        self.connection.close()
