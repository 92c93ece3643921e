"""The review page as one file, which makes no request."""

import base64
import hashlib
import json
from importlib.resources import files

import jinja2

from tabchameleon.transfer.review_page.content import Json

SCRIPTS = ("map.js", "charts.js", "answering.js", "page.js")


def review_page(title: str, content: Json, map_name: str) -> str:
    """`map_name` is the name under which the browser saves the answers."""
    folder = files(__package__)
    script = "\n".join(folder.joinpath(name).read_text("utf-8") for name in SCRIPTS)
    # The browser keeps answers under this key, so a page that asks something else starts afresh.
    key = hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
    data = json.dumps(content | {"key": key, "mapName": map_name}, separators=(",", ":"))
    template = jinja2.Environment(autoescape=True).from_string(
        folder.joinpath("page.html.jinja").read_text("utf-8")
    )
    return template.render(
        title=title,
        of_sources=content["ofSources"],
        style=folder.joinpath("page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data.replace("<", "\\u003c"),  # so that no name can end the element that holds it
    )
