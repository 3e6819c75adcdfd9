"""What the hooks of all agents share: their command lines, their input and answers, and the files that hold them."""
