"""Prints figures beside their targets, and remembers which were missed."""

# A target that lies below a floor becomes that floor and this much more.
OVER_FLOOR = 1.2


class Table:
    def __init__(self):
        self.missed = []
        print("| measure | Yologate | CliGate | ratio | floor | target | met |\n" + "| --- " * 7 + "|")

    def row(self, name, unit, ours, theirs=None, floor=None, limit=None, why=""):
        def figure(value):
            if value is None:
                return ""
            decimals = 0 if value >= 100 or not unit else 1 if value >= 1 else 2
            return f"{value:,.{decimals}f} {unit}".strip()

        ratio = f"{theirs / ours:,.1f}x" if theirs and ours else ""
        met = "" if limit is None else "yes" if ours <= limit else "NO"
        self.missed += [name] * (met == "NO")
        target = figure(limit) + (why and f" ({why})")
        print(f"| {' | '.join([name, figure(ours), figure(theirs), ratio, figure(floor), target, met])} |", flush=True)

    def half(self, name, unit, ours, theirs, floor=None):
        if floor and floor > theirs / 2:
            self.row(name, unit, ours, theirs, floor, floor * OVER_FLOOR, "floor and 20%")
        else:
            self.row(name, unit, ours, theirs, floor, theirs / 2, "half")

    def verdict(self):
        """For `sys.exit`."""
        return f"Missed: {'; '.join(self.missed)}." if self.missed else 0
