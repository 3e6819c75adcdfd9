import pytest

from yologate.frontends.views.usage_text import context_text, spent_text, usage_details
from yologate.protocol.events import Usage


@pytest.mark.parametrize(
    ("used", "size", "text"), [(13_700, 32_768, "Context 42% full"), (9000, 8000, "Context 100% full"), (500, 0, "")]
)
def test_how_full_the_context_is(used, size, text):
    assert context_text(Usage(0, 0, 0, context_used=used, context_tokens=size)) == text


@pytest.mark.parametrize(
    ("tokens", "cost", "text"),
    [
        (0, None, ""),
        (999, None, "999 tokens"),
        (1000, 0.0, "1k tokens"),
        (12_345, 0.0449, "12.3k tokens · $0.04"),
        (999_949, 0.001, "999.9k tokens · <$0.01"),
        (999_950, 1234.5, "1M tokens · $1,234.50"),
    ],
)
def test_what_was_spent(tokens, cost, text):
    assert spent_text(Usage(0, 0, 0, total_tokens=tokens, total_cost=cost)) == text


def test_the_details_hold_the_exact_figures_that_are_known():
    usage = Usage(1200, 1000, 34, "big", 1234, 200_000, cost=0.02, total_tokens=5678, total_cost=0.11)
    assert usage_details(usage).splitlines() == [
        "Model: big",
        "Context: 1,234 of 200,000 tokens",
        "Latest reply: 1,200 tokens in (1,000 cached), 34 out · $0.02",
        "Whole conversation: 5,678 tokens · $0.11",
        "Costs are estimates from list prices, in US dollars.",
    ]
    assert usage_details(Usage(0, 0, 0, context_used=10, context_tokens=100)) == "Context: 10 of 100 tokens"
