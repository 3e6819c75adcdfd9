"""Safeguards for programs that run outside the sandbox and talk to us over pipes."""
