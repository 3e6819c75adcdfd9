"""General widgets, which know nothing of the runtime."""
