"""The macOS backend: a command runs in place under a Seatbelt profile, beside a snapshot."""
