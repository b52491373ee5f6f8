"""Fills the templates in `pages/`. Every value is text, unless its template marks it `safe`."""

import re

import jinja2

from azero.core.files import without_folders

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("azero.experiments", "pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
# A page is made to be published, so it names no folder of this machine.
_templates.filters["without_folders"] = lambda value: without_folders(str(value))
_templates.filters["split_at_backticks"] = re.compile("`(.+?)`").split
_templates.filters["percent"] = lambda share, digits=0: f"{share:.{digits}%}"


def render(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)
