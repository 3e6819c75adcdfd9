"""What a set of file changes would create, move or lose."""
