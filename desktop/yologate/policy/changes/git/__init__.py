"""Changes to a git repository, judged by what they mean."""
