"""Fills in and sends a page's own forms, as a browser without JavaScript does."""

from itertools import count

import lxml.html

from tests.web.site import PASSWORD

_PRESSES = count(1)


def filled(page, button, **typed):
    """The address and the fields of the form that has this button, by its label or its text."""
    (pressed,) = lxml.html.fromstring(page.text).xpath(
        "//main//button[@aria-label=$name or not(@aria-label) and normalize-space()=$name]",
        name=button,
    )
    form = next(pressed.iterancestors("form"))
    assert typed.keys() <= set(form.inputs.keys()), typed
    own = {pressed.get("name"): pressed.get("value")} if pressed.get("name") else {}
    return form.action, dict(form.form_values()) | own | typed


def press(visitor, page, button, /, **typed):
    """Each press is one of its own, even on a page that was shown once."""
    action, fields = filled(page, button, **typed)
    return visitor.post(action, **fields | {"shown": next(_PRESSES)})


def double_click(visitor, page, button, /, **typed):
    """As if each half reached a daemon of its own, which knows nothing of the other's answer."""
    halves = [press(visitor, page, button, **typed) for _ in range(2)]
    assert [each.status for each in halves] == [200, 200]
    return halves[1]


def agree(visitor, question, button):
    """With the password, which the question must ask for."""
    return double_click(visitor, question, button, current=PASSWORD)


def follow(visitor, page, text):
    (path,) = page.find(f"//main//a[starts-with(normalize-space(), '{text}')]/@href")
    return visitor.get(path)


def said(page):
    """The outcome or the mistake at the top."""
    return " ".join(page.find("//main//*[@role='status' or @role='alert']"))


def states(page, name):
    """The badges in the row that has this link."""
    return page.find(f"//main//li[.//a[starts-with(., '{name}')]]//*[contains(@class, 'states')]/*")
