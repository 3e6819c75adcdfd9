"""What a model is sent: the system prompt, instructions, its situation and the messages."""
