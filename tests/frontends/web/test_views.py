import json
import re

from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from yologate.frontends.qt.theme import DARK, LIGHT
from yologate.frontends.web.views import LONGEST_LINE, PageViews, runs
from yologate.platform.folders import RESOURCES
from yologate.policy.effect_lines import EffectLine
from yologate.protocol.events import Delta, Reply
from yologate.text.markdown import tree

MARKS = ["word ", "\n", "\n\n", "```", "`", "*", "> ", "- ", "1. ", "|a|b|\n|-|-|\n", "[a](", "![", ")", "<b>", "# "]
markdown = st.lists(
    st.sampled_from([*MARKS, "http://a.b/c", "line\n" * 20, "x" * 900]) | st.text(max_size=3), max_size=40
)


def tags(nodes):
    return {tag for node in nodes if isinstance(node, list) for tag in (node[0], *tags(node[2:]))}


@given(markdown)
def test_any_markdown_gives_only_harmless_elements(parts):
    allowed = "a p ul ol li blockquote pre code em strong s br hr table thead tbody tr th td h1 h2 h3 h4 h5 h6"
    assert tags(json.loads(json.dumps(tree("".join(parts))))) <= set(allowed.split())


@given(markdown)
def test_a_streamed_reply_ends_as_the_whole_one_is_drawn(parts):
    views, shown = PageViews(), []
    for part in parts:
        view = views.of(Delta(part))
        shown[view["keep"] :] = view["pieces"]
    whole = views.of(Reply("".join(parts)))["pieces"]
    assert [piece["text"] for piece in shown] == [piece["text"] for piece in whole]


def test_an_image_is_only_named_and_html_stays_text():
    assert tree("![cat](http://a.b/c.png) <i>") == [
        ["p", {}, ["a", {"href": "http://a.b/c.png"}, "Image: cat"], " <i>"]
    ]


def test_no_line_is_lost_from_its_runs():
    lines = [
        EffectLine("+a", "added"),
        EffectLine(""),
        *map(EffectLine, map(str, range(250))),
        EffectLine("x" * (LONGEST_LINE + 1), "muted"),
    ]
    made = runs(lines)
    assert [look for look, _ in made] == ["added", "plain", "plain", "plain", "muted"]
    assert "\n".join(text for _, text in made).split("\n") == [it.text for it in lines[:-1]] + ["x" * LONGEST_LINE, "x"]


def test_the_page_has_the_colours_of_the_window():
    found = re.findall(r"--([\w-]+): light-dark\((#\w+), (#\w+)\)", (RESOURCES / "web" / "theme.css").read_text())
    window = {name: (light, getattr(DARK, name)) for name, light in structs.asdict(LIGHT).items()}
    assert {name.replace("-", "_"): tuple(pair) for name, *pair in found} == window
