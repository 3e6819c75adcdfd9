"""The user's own Chromium, with every request that a page makes judged before it leaves."""
