"""The terminal UI in a real terminal: a tmux server of the test's own."""

import os
import shutil
import subprocess
import tempfile

import pytest

from tests.support.product import eventually


class Terminal:
    def __init__(self, command="thoughtgraph", width=80, height=24):
        if not shutil.which("tmux"):
            pytest.skip("needs tmux")
        self._folder = tempfile.TemporaryDirectory()
        self._tmux(
            "new-session",
            "-d",
            "-x",
            str(width),
            "-y",
            str(height),
            f"{command}; echo ended $?; read _",
        )

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._tmux("kill-server")
        self._folder.cleanup()

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def screen(self, *flags):
        return self._tmux("capture-pane", "-p", *flags)

    def shows(self, *texts):
        try:
            eventually(lambda: all(text in self.screen() for text in texts), 20)
        except AssertionError:
            pytest.fail(f"{texts} is not in:\n{self.screen()}")
        return self.screen()

    def close_dialog(self, text):
        """Waits until the dialog's text is gone: two Escapes in a row would be read as one key."""
        self.press("Escape")
        eventually(lambda: text not in self.screen(), 20)

    def _tmux(self, *arguments):
        tmux = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/socket"]
        return subprocess.check_output([*tmux, *arguments], text=True, env=os.environ)
