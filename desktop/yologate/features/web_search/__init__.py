"""Web search, through the provider that the user has set up."""
