"""What every HTML page shares: one offline file, with the styles of `frame.html` and `frame.css`."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..wording import printable


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def framed_page(template: str, title: str, **values: object) -> str:
    """`template` lies in `templates/`, extends `frame.html` and fills its block `body`."""
    return _environment().get_template(template).render(title=title, **values)
