"""Scripts for the open_page fixture that use a page's controls as a reader would."""

import html
import json
import re

_SET = """for (const [id, value] of Object.entries(%s)) {
  const control = document.getElementById(id);
  control[value === true ? "checked" : "value"] = value;
  %s
}"""


def _script(values, then):
    return _SET % (json.dumps(values).replace("<", "\\u003c"), then)


def typing(values):
    """Gives each control, by its id, this value."""
    return _script(values, 'control.dispatchEvent(new Event("input", { bubbles: true }));')


def restoring(values):
    """As a browser does after Back or Forward: the values change with no input event, and the page is shown."""
    at_once = "window.setTimeout = (call) => call();"  # the fixture reads the page before any timer fires
    return at_once + _script(values, "") + 'dispatchEvent(new Event("pageshow"));'


def answer(page):
    return html.unescape(re.search("<output.*?>(.*?)</output>", page)[1])
