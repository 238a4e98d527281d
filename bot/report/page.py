"""The web page of a delivery."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.report import view
from bot.report.view import View

_markdown = MarkdownIt("commonmark", {"html": False}).disable("image")


def _inline(text: str) -> Markup:
    return Markup(_markdown.renderInline(view.short_shas(text)))


@cache
def _template() -> Template:
    pages = Environment(
        loader=PackageLoader("bot.report"), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["inline"] = _inline
    return pages.get_template("delivery.html")


def delivery_page(shown: View) -> str:
    return _template().render(shown=shown, words=view, message=None)


def message_page(message: str) -> str:
    return _template().render(message=message)
