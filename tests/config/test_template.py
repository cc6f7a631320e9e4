import pytest

from feedhost.config.template import parse_stored_template, parse_template
from feedhost.problems import FeedhostError


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        *((each, "only a name") for each in ("${link:7}", "${}", "${ title }", "${title|upper}")),
        *((each, "never closed") for each in ("${title", "${title ${id}", "${")),
        *(
            (each, "only be shortened")
            for each in ("$title.upper", "$id[:7]", "$title|trim", "$id:7")
        ),
        *((each, "no variable") for each in ("{title}", "{{ title }}", "$(id)", "%(title)s")),
        ("https://a.org/${id:x}", "only a name"),
    ],
)
def test_a_mistake_is_refused_but_a_stored_one_is_read(mistake, cause):
    with pytest.raises(FeedhostError, match=cause):
        parse_template(f"$link {mistake}")
    assert parse_stored_template(f"$link {mistake}")[0].variable == "link"


@pytest.mark.parametrize(
    "template",
    [
        *("$title. $link", "${title}.upper", "$title|$link", "$feed_name: $title", "{$title}"),
        *("https://$feed_name.example.org/$id.html", "$$5 $${x} $title", "$title costs $5"),
        *("$title ($author) [$tags]", "${bold}News${bold}:$title", "$title...", "$title($author)"),
    ],
)
def test_what_only_looks_like_a_mistake(template):
    assert parse_template(template) == parse_stored_template(template)
