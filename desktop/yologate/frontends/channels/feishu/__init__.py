"""Feishu and Lark, by their long connection."""
