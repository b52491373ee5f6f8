"""`scripts/bench` finds its benchmarks, and their imports keep up with azero."""

from importlib.util import find_spec

import pytest

from scripts.benchmarks.__main__ import BENCHMARKS, FURTHER_PACKAGES, main


def test_with_no_name_it_lists_the_benchmarks(capsys):
    assert main([]) == 0
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines()[2:]]
    assert listed == list(BENCHMARKS)


def test_an_unknown_name_is_refused(capsys):
    assert main(["checkouts"]) == 2
    assert "no benchmark 'checkouts'" in capsys.readouterr().err


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_shows_its_help_or_names_the_package_that_it_lacks(name, capsys):
    package = FURTHER_PACKAGES.get(name)
    if package and not find_spec(package):
        assert main([name]) == 2
        assert f"pip install {package}" in capsys.readouterr().err
        return
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert f"usage: scripts/bench {name}" in capsys.readouterr().out
