"""Starts the system's own Chromium or Firefox."""

import os
import shutil

# The headless shell is Chromium without its windows, and opens a page sooner.
PROGRAMS = {
    "chromium": ("chromium-headless-shell", "chromium", "chromium-browser"),
    "firefox": ("firefox-esr", "firefox"),
}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def program_of(name):
    return next(filter(None, map(shutil.which, PROGRAMS[name])), None)


def how_to_get(name):
    return f"{name} is absent: install it, on Debian with apt-get install {PROGRAMS[name][0]}"


def launch(playwright, name, program, home):
    if name == "chromium":
        return playwright.chromium.launch(executable_path=program, args=_QUIET)
    return Firefox(playwright, program, home)


class Firefox:
    """Stands in for Playwright's `Browser`.

    Playwright cannot give one Firefox page a dark scheme or reduced motion. So each choice of
    those gets a Firefox of its own, which has the choice in its preferences.
    """

    def __init__(self, playwright, program, home):
        self._playwright, self._program, self._home = playwright, program, home
        self._running = {}

    def new_context(self, *, color_scheme="light", reduced_motion="no-preference", **options):
        choice = color_scheme == "dark", reduced_motion == "reduce"
        if choice not in self._running:
            self._running[choice] = self._launch(*choice)
        return self._running[choice].new_context(**options)

    def _launch(self, is_dark, is_still):
        # This channel drives an ordinary Firefox, through the standard protocol WebDriver BiDi.
        return self._playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=self._program,
            env=os.environ | {"HOME": str(self._home)},
            firefox_user_prefs={
                "ui.systemUsesDarkTheme": int(is_dark),
                "layout.css.prefers-color-scheme.content-override": 0 if is_dark else 1,
                "ui.prefersReducedMotion": int(is_still),
            },
        )
