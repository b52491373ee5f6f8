"""Programs written for earlier releases keep working."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.releases.surface import surface
from tests.test_formats import FORMATS

FORMAT_OF_RELEASE = {"0.1.0": "1"}
every_release = pytest.mark.parametrize("release", FORMAT_OF_RELEASE)


@every_release
def test_its_program_runs_and_opens_its_files(release, tmp_path):
    program = Path(__file__).parent / release / "program.py"
    command = [sys.executable, program, FORMATS / FORMAT_OF_RELEASE[release]]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "It still works.\n"


@every_release
def test_its_names_arguments_flags_and_settings_remain(release):
    promised = (Path(__file__).parent / release / "surface.txt").read_text().splitlines()
    assert len(promised) > 400
    assert set(promised) - set(surface()) == set()
