import contextlib
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.net.redaction import secrets_of
from feedhost.net.urls import feed_url, host_of, redact, same_origin
from feedhost.problems import FeedhostError

PROJECTS = (
    *("qBittorrent/qBittorrent", "FFmpeg/FFmpeg", "OpenRCT2/OpenRCT2", "i18next/react-i18next"),
    *("supabase/auth", "k8sgpt-ai/k8sgpt-operator", "comfyanonymous/ComfyUI-Manager"),
    *("PostgREST/postgrest", "KeePassXC/keepassxc-browser", "rustdesk/rustdesk-server"),
    *("MaaAssistantArknights/MaaAssistantArknights", "pgBackRest/pgbackrest", "SRI-CSL/yices2"),
    *("ImageMagick/ImageMagick6", "xX-d4rkL0rd-Xx/dotfiles", "OpenMPToolsInterface/LLVM-openmp"),
    *("STMicroelectronics/STM32CubeF4", "hiyouga/LLaMA-Factory"),
    *("nlohmann/json", "tldr-pages/tldr-python-client", "x64dbg/x64dbg", "libjpeg-turbo/jpeg2000"),
)


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("example.org", "https://example.org/"),
        ("example.org:8443/Feed?a=B", "https://example.org:8443/Feed?a=B"),
        ("example.org/?u=http://a.example/", "https://example.org/?u=http://a.example/"),
        ("example.org/web/http://a.example/", "https://example.org/web/http://a.example/"),
        ("\ufeff <HTTP://Example.ORG:80/Feed#top>\r\n", "http://example.org/Feed"),
        ("feed://example.org/rss", "https://example.org/rss"),
        ("feed:http://example.org/rss", "http://example.org/rss"),
        ("feed://https://example.org/rss", "https://example.org/rss"),
        ("gemini://example.org:1965", "gemini://example.org/"),
        ("https://Bücher.example/ü b%20c", "https://xn--bcher-kva.example/%C3%BC%20b%20c"),
        ("https://faß.example", "https://xn--fa-hia.example/"),
        ("http://Al:P%40ss@[0:0::1]:81", "http://Al:P%40ss@[::1]:81/"),
        ("http://my_host/feed", "http://my_host/feed"),
    ],
)
def test_what_people_type(typed, url):
    assert feed_url(typed) == url


@pytest.mark.parametrize(
    "typed",
    [
        *("", "news", "http://", "file:///etc/passwd", "javascript:alert(1)", "ftp://example.org"),
        *("mailto:a@example.org", "http://a b/", "http://a..b/", "http://example.org:99999"),
        *(
            "http://example.org:0",
            "http://[::1",
            "http://example.org/\r\nX: y",
            "./feed.xml",
            "x" * 5000,
        ),
        *("http://al:hunter2/x@example.org/", "https://example.org/" + "é" * 2000),
    ],
    ids=lambda typed: typed[:40],
)
def test_what_is_no_address(typed):
    with pytest.raises(FeedhostError) as refusal:
        feed_url(typed)
    assert "hunter2" not in str(refusal.value)
    assert len(str(refusal.value)) < 200


@given(st.sampled_from(["", "http://", "feed:", "http://a.example/"]), st.text("a1.:/@[]%?#é <>\n"))
def test_the_spelling_is_final(start, rest):
    assert "\n" not in redact(start + rest)
    url = None
    with contextlib.suppress(FeedhostError):
        url = feed_url(start + rest)
    assert url is None or feed_url(url) == url


def test_hosts_and_origins():
    assert host_of("https://u:p@Example.org.:8443/x") == "example.org"
    assert same_origin("https://example.org/a", "https://u@EXAMPLE.org:443/b")
    assert not same_origin("https://example.org/", "http://example.org/")
    assert not same_origin("https://example.org/", "https://example.org:444/")
    assert not same_origin("nonsense", "nonsense")


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("https://al:{}@example.org/feed", "hunter2"),
        ("https://al:{}@example.org/feed", "hun/ter?2#x@y"),
        ("https://al:{}@example.org/feed", "1234/hunter"),
        ("al:{}@example.org/feed", "hunter2"),
        ("https://{}@example.org/feed", "hunter2"),
        ("https://example.org/feed?zork={}", "hunter2"),
        ("https://example.org/feed?c={}", "hunter2"),
        ("https://example.org/feed?feed={}&user=al", "0a1b2c3d4e5f60718293a4b5c6d7e8f9"),
        ("https://example.org/feed?{}", "hunter2"),
        ("https://example.org/feed?{}==", "aHVudGVyMg"),
        ("https://example.org/feed#{}", "hunter2"),
        ("https://example.org/feed;jsessionid={}", "hunter2"),
        ("https://example.org/token/{}/feed", "hunter2"),
        ("https://example.org/private/{}.rss", "3f2504e0-4f89-11d3-9a0c-0305e82c3301"),
        ("https://example.org/{}/rss", "k3J_x9Qz-Lm2Pw8RtYv4"),
        ("https://example.org/{}/rss", "qwhzkxmvbnrtplsdfgjcyuaeio"),
        ("https://example.org/{}/rss", "12345678901234567890"),
        ("https://example.org/via/https://al:{}@other.example/", "hunter2"),
    ],
)
def test_secrets_are_hidden(template, secret):
    shown = redact(template.format(secret))
    assert "example.org/" in shown
    assert not any(secret[start : start + 4] in shown for start in range(len(secret) - 3))


@pytest.mark.parametrize(
    "url",
    [
        "https://example.org/blog/2026-01-02-how-we-moved-to-python3/feed.xml",
        "https://example.org:8443/?feed=rss2&cat=12",
        "https://example.org/@alice.rss",
        "https://example.org:8443/@alice.rss",
        "https://example.org/r/MachineLearningNews/.rss?sort=new",
        "https://example.org/tag/internationalization/feed",
        "https://example.org/index.php?rss",
        "https://a1b2c3d4e5f6a7b8c9.example.org/%E6%96%B0%E9%97%BB",
        *(f"https://forge.example/{name}/releases.atom" for name in PROJECTS),
        "https://forge.example/torvalds/linux/commits/master.atom",
        *(f"https://forge.example/{name}/commits/main.atom" for name in PROJECTS),
        "https://index.example/rss/project/PyQt6-WebEngine/releases.xml",
        "https://forum.example/user/xX_sn1per_Xx/submitted/.rss",
        "https://wiki.example/w/index.php?title=Python_(programming_language)&action=history",
        "https://video.example/feeds/videos.xml?playlist_id=UULFYO_jab_esuFRV4b17AJtAw",
        "https://forge.example/AUTOMATIC1111.atom",
        "https://forge.example/gitlab-org/gitlab-runner/-/tags?format=atom",
        "https://forge.example/GNOME/gtk/-/issues.atom?label_name%5B%5D=1.+Crash&state=opened",
        "https://video.example/feeds/videos.xml?channel_id=UCYO_jab_esuFRV4b17AJtAw",
        "https://video.example/feeds/videos.xml?playlist_id=PLZHQObOWTQDPD3MizzM2xVFitgF8hE_ab",
        "https://video.example/feed/channel/UCsBjURrPoezykLs9EqgamOA",
        "https://forum.example/r/LocalLLaMA+Python/top/.rss?t=week&limit=25",
        "https://forum.example/user/n00bmaster69/submitted/.rss",
        "https://forum.example/r/python/search.rss?q=type+hints&restrict_sr=1",
        "https://papers.example/rss/cs.LG+stat.ML",
        "https://papers.example/api/query?search_query=cat:cs.CL+AND+all:llama3&sortBy=submittedDate",
        "https://social.example/@3blue1brown.rss",
        "https://social.example/tags/DevOpsDays2026.rss",
        "https://sky.example/profile/did:plc:z72i7hdynmk6r22z27h6tvur/rss",
        "https://news.example/rss/search?q=CVE-2026-12345&hl=en-US&gl=US&ceid=US:en",
        "https://example.org/feed?keyword=python&author=janedoe",
    ],
)
def test_ordinary_addresses_are_shown_whole(url):
    assert redact(url) == url
    assert not secrets_of(url)


@pytest.mark.parametrize(
    "alphabet", ["0123456789abcdef", string.ascii_letters + string.digits + "-_"], ids=len
)
@pytest.mark.parametrize("length", [20, 32, 64])
def test_random_tokens_in_a_path_are_hidden(alphabet, length):
    choose = random.Random(length).choices
    for _ in range(1000):
        token = "".join(choose(alphabet, k=length))
        assert redact(f"https://example.org/{token}.xml") == "https://example.org/***.xml"


@pytest.mark.parametrize(
    ("place", "headers"),
    [
        *(("/rss/secret:{}/u:jane/", ""), ("/podcast/myshow-{}.xml", ""), ("/feed/123_{}/rss", "")),
        *(("/feed?u={}", ""), ("/{}/tool/releases.atom", ""), ("/feed", "X-Member: {}")),
    ],
)
def test_a_token_is_secret_by_itself_wherever_it_stood(place, headers):
    token = "Zk39Qm7Xw2Lp8Rt5Vb1N"
    assert token in secrets_of("https://a.example" + place.format(token), headers.format(token))


def test_a_long_number_is_a_secret_and_a_plain_header_is_none():
    assert "code=48151623" in secrets_of("https://a.example/feed?code=48151623")
    assert not secrets_of("https://a.example/feed", "User-Agent: Mozilla/5.0 (X11) Firefox/140.0")
