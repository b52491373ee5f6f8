import jinja2
import pytest

from azero.experiments import markup


def test_only_backticks_mark_up_prose():
    page = markup._templates.from_string(
        '{% from "parts.html" import prose %}{{ prose(text) }}'
    ).render(text="<i>Raise `a<b`, or `c`.")
    assert page == "&lt;i&gt;Raise <code>a&lt;b</code>, or <code>c</code>."


def test_a_value_that_a_page_lacks_is_an_error():
    with pytest.raises(jinja2.UndefinedError, match="runs"):
        markup.render("report.html")
