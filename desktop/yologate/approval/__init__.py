"""The one pipeline through which a tool runs: plan, judge, ask, apply, log."""
