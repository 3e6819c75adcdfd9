"""Messages, modes, the turn loop and the model's context."""
