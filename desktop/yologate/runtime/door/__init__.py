"""The one way in which a tool runs: plan, judge, ask if need be, apply, log."""
