import xmlrpc.client
from urllib.parse import parse_qsl

import pytest

from feedhost.sdk import Item, Rights
from feedhost.sdk.testing import FakeHost

LINK, API = "https://a.test/1?x&y", "https://blog.test/api"
MICROPUB = {"url": API, "token": "t0ken"}
METAWEBLOG = {"url": API, "user": "alice", "password": "pa55"}


def blogging(**blogs):
    host = FakeHost(__file__, blogs)
    host.store([Item(title="Q&A <live>", link=LINK)])
    return host


def post(host, text):
    [answer] = host.command(f"post {text}", rights=Rights.OWNER)
    return answer


def test_micropub_makes_a_draft_and_warns_if_it_may_be_public():
    host = blogging(notes=MICROPUB)
    host.serve(API, status=201, headers={"Location": "/7"})
    assert "does not confirm" in post(host, f"{LINK} Worth a read")
    assert host.requests[0].headers["Authorization"] == "Bearer t0ken"
    assert dict(parse_qsl(host.requests[0].body.decode())) == {
        "h": "entry",
        "name": "Q&A <live>",
        "bookmark-of": LINK,
        "content": "Worth a read",
        "post-status": "draft",
    }
    host.serve(host.requests[1].url, {"properties": {"post-status": ["draft"]}})
    assert post(host, "last Yes") == "Saved a draft on notes: https://blog.test/7"


def test_metaweblog_publishes_only_when_asked_and_text_stays_text():
    host = blogging(notes=MICROPUB, press=METAWEBLOG)
    host.serve(API, xmlrpc.client.dumps(("42",), methodresponse=True))
    assert "notes or press" in post(host, "last Hm")
    assert post(host, "press last publish <this>") == "Saved a draft on press: post 42"
    assert post(host, "publish press last") == "Published on press: post 42"
    draft, public = (xmlrpc.client.loads(request.body)[0] for request in host.requests)
    assert (draft[:3], draft[4], public[4]) == (("1", "alice", "pa55"), False, True)
    assert draft[3]["description"] == (
        '<p><a href="https://a.test/1?x&amp;y">Q&amp;A &lt;live&gt;</a></p>\n'
        "<p>publish &lt;this&gt;</p>"
    )


@pytest.mark.parametrize(
    ("blog", "status", "body", "cause"),
    [
        (MICROPUB, 403, {"error": "insufficient_scope"}, "HTTP 403 (insufficient_scope)"),
        (MICROPUB, 200, "<html>Log in</html>", "HTTP 200, where Micropub answers 201"),
        (MICROPUB, 500, [], "HTTP 500"),
        (METAWEBLOG, 200, xmlrpc.client.dumps(xmlrpc.client.Fault(403, "Bad login")), "Bad login"),
        (METAWEBLOG, 200, "<html><p>Hello</p></html>", "is not MetaWeblog's"),
        (METAWEBLOG, 502, "Bad gateway", "(HTTP 502)"),
        ({"url": API}, 200, "", "it needs url, and either"),
    ],
)
def test_a_failure_is_one_message(blog, status, body, cause):
    host = blogging(notes=blog)
    host.serve(API, body, status=status)
    assert cause in post(host, "last Hm")


def test_an_unconfirmed_post_can_be_sent_again_once():
    host = blogging(notes=MICROPUB)
    assert "post again" in post(host, "publish last My long comment")
    host.restart()
    host.serve(API, status=202, headers={"Location": "https://blog.test/8"})
    assert post(host, "again") == "Published on notes: https://blog.test/8"
    assert b"My+long+comment" in host.requests[-1].body
    assert "no post" in post(host, "again")


def test_it_is_for_owners_and_stored_items():
    host = blogging(notes=MICROPUB)
    with pytest.raises(PermissionError):
        host.command("post last", rights=Rights.OPERATOR)
    assert "no such item" in post(host, "https://a.test/other")
    assert host.requests == []
