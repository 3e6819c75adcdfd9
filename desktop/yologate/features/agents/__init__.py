"""Other coding agents: guarding their calls, and delegating tasks to them."""
