"""How full a model's context is and what a conversation has used, in the words of every front end."""

from yologate.protocol.events import Usage
from yologate.text.translation import tr

# From this share on, a front end draws attention to the context.
NEARLY_FULL = 0.8


def context_share(usage: Usage) -> float | None:
    """From 0 to 1, or None where the context's size is unknown."""
    return min(1.0, usage.context_used / usage.context_tokens) if usage.context_tokens else None


def context_text(usage: Usage) -> str:
    """Such as "Context 42% full". Empty where its size is unknown."""
    share = context_share(usage)
    return "" if share is None else tr("Context {percent}% full", percent=round(share * 100))


def spent_text(usage: Usage) -> str:
    """Of the whole conversation, such as "12.3k tokens · $0.04". Empty where the provider counts none."""
    if not usage.total_tokens:
        return ""
    return _with_cost(tr("{count} tokens", count=_short(usage.total_tokens)), usage.total_cost)


def usage_details(usage: Usage) -> str:
    """The exact figures as lines of plain text, for a tooltip."""
    lines = []
    if usage.model:
        lines.append(tr("Model: {name}", name=usage.model))
    if usage.context_tokens:
        used, size = f"{usage.context_used:,}", f"{usage.context_tokens:,}"
        lines.append(tr("Context: {used} of {size} tokens", used=used, size=size))
    if usage.input_tokens or usage.output_tokens:
        latest = tr(
            "Latest reply: {input} tokens in ({cached} cached), {output} out",
            input=f"{usage.input_tokens:,}",
            cached=f"{usage.cached_tokens:,}",
            output=f"{usage.output_tokens:,}",
        )
        lines.append(_with_cost(latest, usage.cost))
    if usage.total_tokens:
        whole = tr("Whole conversation: {count} tokens", count=f"{usage.total_tokens:,}")
        lines.append(_with_cost(whole, usage.total_cost))
    if usage.total_cost:
        lines.append(tr("Costs are estimates from list prices, in US dollars."))
    return "\n".join(lines)


def _short(count: int) -> str:
    if count < 1000:
        return str(count)
    # From here on, thousands would round to "1000k".
    amount, unit = (count / 1e6, "M") if count >= 999_950 else (count / 1e3, "k")
    return f"{amount:.1f}".removesuffix(".0") + unit


def _with_cost(text: str, dollars: float | None) -> str:
    """A model that costs nothing, or whose price is unknown, gets no figure."""
    if not dollars:
        return text
    return f"{text} · <$0.01" if dollars < 0.005 else f"{text} · ${dollars:,.2f}"
