"""Language models: the saved ones, their providers, and the local engine."""
