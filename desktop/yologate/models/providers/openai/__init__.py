"""OpenAI's APIs, and every service and server that is compatible with them."""
