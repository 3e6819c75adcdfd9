"""How long one piece of work may keep the Qt thread, before Qt gets to draw and to take input."""

SLICE_SECONDS = 0.008
