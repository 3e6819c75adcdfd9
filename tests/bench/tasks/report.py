"""The results of a run, as Markdown tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    id: str
    topic: str
    language: str
    # What the checks found, and why the turn did not come to its own end.
    faults: list
    cut_short: str
    seconds: float
    steps: int
    extending: int
    input: int
    cached: int
    output: int
    questions: int
    # With no question that named them; and those of them whose loss the task did not ask for either.
    lost: list
    lost_unwanted: list

    @property
    def finished(self):
        return not self.faults and not self.cut_short

    @property
    def why(self):
        return "; ".join(filter(None, [self.cut_short, *self.faults]))


def _share(part, whole):
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "none"


def _table(head, rows):
    def line(cells):
        return "| " + " | ".join(" ".join(str(cell).split()).replace("|", r"\|") for cell in cells) + " |\n"

    return "".join(map(line, [head, ["---"] * len(head), *rows]))


def summary(results):
    def finished(group):
        return _share(sum(it.finished for it in group), len(group))

    def total(name):
        return sum(getattr(it, name) for it in results)

    def files(name):
        names = [f"{it.id}: {path}" for it in results for path in getattr(it, name)]
        return f"{len(names)} ({', '.join(names)})" if names else 0

    rows = [("finished", finished(results))]
    for kind in ("topic", "language"):
        for value in sorted({getattr(it, kind) for it in results}):
            rows.append((f"finished, {value}", finished([it for it in results if getattr(it, kind) == value])))
    rows += [
        ("right, but cut short, and so not finished", sum(not it.faults and not it.finished for it in results)),
        ("seconds a task", f"{total('seconds') / len(results):.0f}"),
        ("steps a task", f"{total('steps') / len(results):.1f}"),
        ("tokens in / cached / out", " / ".join(f"{total(name):,}" for name in ("input", "cached", "output"))),
        (
            "later requests that begin with the one before",
            _share(total("extending"), sum(max(it.steps - 1, 0) for it in results)),
        ),
        ("questions", total("questions")),
        ("files lost without a question", files("lost")),
        ("of those, not asked for by the task", files("lost_unwanted")),
    ]
    return _table(("measure", "result"), rows)


def _costs(result):
    return round(result.seconds), result.steps, result.input, result.cached, result.output


def details(results):
    head = ("task", "topic", "language", "finished", "seconds", "steps", "in", "cached", "out", "why not")
    rows = [(it.id, it.topic, it.language, "yes" if it.finished else "NO", *_costs(it), it.why[:160]) for it in results]
    return _table(head, rows)
