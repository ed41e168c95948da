"""`rework review --serve` in a process of its own, and a tab that needs no browser."""

import html
import json
import re
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from rework.asking.dialogue import SETTLE_SECONDS
from tests.asking.jupyterlab import PATIENCE, wait_until

REVIEW = (sys.executable, "-m", "rework", "review")


@contextmanager
def served(*words, folder=None):
    """The process, with its `address`. It is killed, which must lose nothing."""
    command = [*REVIEW, "--serve", *map(str, words)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            server.address = server.stdout.readline().strip()
            yield server
        finally:
            server.kill()


class Tab:
    def __init__(self, address):
        self.address = urlsplit(address)
        self.origin = f"http://{self.address.netloc}"
        self.page = ""

    def request(self, path, body=None, **headers):
        with closing(HTTPConnection(self.address.netloc, timeout=PATIENCE)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def load(self, *, showing='id="key-y"'):
        def shows():
            self.page = self.request(self.address.path).text
            return showing in self.page and "<progress" not in self.page

        wait_until(shows)
        return self

    def attribute(self, name):
        return json.loads(html.unescape(re.search(f'data-{name}="([^"]*)"', self.page)[1]))

    def send(self, kind, **request):
        body = json.dumps({"reading": self.attribute("reading"), **request})
        return json.loads(self.request(self.address.path + kind, body, Origin=self.origin).text)

    def press(self, key):
        """For the question that this tab last loaded."""
        time.sleep(SETTLE_SECONDS)
        return self.send("press", name=key, number=self.attribute("turn"))
