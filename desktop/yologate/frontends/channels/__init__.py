"""Chat platforms as surfaces: Feishu, DingTalk and Telegram."""
