"""What a bash command would do, told from its text. Nothing here runs anything."""
