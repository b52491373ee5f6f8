"""Finds and starts the browsers in which pages are tested."""

import re
import shutil
import subprocess

import pytest

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), ""
)
PROGRAMS = {"chromium": BROWSER, "firefox": shutil.which("firefox")}


def launch(playwright, name):
    """Neither browser can look up a host's name."""
    if not (program := PROGRAMS[name]):
        pytest.skip(f"{name} is not on the PATH")
    if name == "firefox":  # an ordinary one, and not Playwright's own build
        version = re.search(r"\d+", subprocess.check_output([program, "--version"], text=True))
        if int(version[0]) < 143:
            pytest.skip("Playwright cannot drive a Firefox before 143")
        no_names = {"network.dns.disabled": True}
        return playwright.firefox.launch(
            channel="moz-firefox", executable_path=program, firefox_user_prefs=no_names
        )
    no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(executable_path=program, args=[no_names])
