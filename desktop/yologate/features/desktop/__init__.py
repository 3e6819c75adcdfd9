"""Seeing and operating other applications."""
