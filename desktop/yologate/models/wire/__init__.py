"""What the providers share in wording a request and reading its reply."""
