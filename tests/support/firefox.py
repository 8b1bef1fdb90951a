"""Headless Firefox as its makers ship it, which Playwright cannot drive, through its Marionette protocol.

`Tab` has the few calls of Playwright's page that the tests for both browsers use.
"""

import json
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

# Port 0 is any free one. Marionette itself turns off updates, telemetry and the like.
_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True}
_KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Control": "\ue009", "Escape": "\ue00c"}
_MOST_SECONDS = 120


class Tab:
    def __init__(self, stream, folder):
        self._stream, self._folder, self.keyboard = stream, folder, self
        self._receive()
        self._ask("NewSession")
        self._ask("SetWindowRect", width=1500, height=1100)

    def open(self, path, width, height):
        """In a frame, since Firefox's window cannot be as narrow as a phone."""
        holder = self._folder / "holder.html"
        holder.write_text(f'<!doctype html><iframe src="{path.as_uri()}" {width=} {height=}></iframe>')
        self._ask("Navigate", url=holder.as_uri())
        self.evaluate("document.querySelector('iframe').focus()")
        self._ask("SwitchToFrame", id=0)

    def evaluate(self, expression):
        return self._ask("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def press(self, chord):
        keys = [_KEYS.get(key, key) for key in chord.split("+")]
        strokes = [{"type": way, "value": key} for way in ("keyDown", "keyUp") for key in keys]
        self._ask("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def _ask(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error["message"]
        return result

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)).isdigit():
            length += byte
        assert length, "Firefox closed the connection"
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("no Firefox on the PATH; install it to test the report there too")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        profile = Path(name)
        settings = (f'user_pref("{key}", {json.dumps(value)});\n' for key, value in _PREFERENCES.items())
        (profile / "user.js").write_text("".join(settings))
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", name]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                address = "127.0.0.1", _port(profile, process)
                with socket.create_connection(address, _MOST_SECONDS) as link, link.makefile("rwb") as stream:
                    yield Tab(stream, profile)
            finally:
                process.kill()


def _port(profile, process):
    announced, deadline = profile / "MarionetteActivePort", time.monotonic() + _MOST_SECONDS
    while not (announced.exists() and (port := announced.read_text().strip())):
        assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
        time.sleep(0.05)
    return int(port)
