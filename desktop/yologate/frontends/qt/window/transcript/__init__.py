"""The rows of a conversation: messages, reasoning, plans and tool calls."""
