"""Tray, dialogs and windows: the only place that imports Qt."""
