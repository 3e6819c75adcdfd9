"""The one way from a contained command to the network."""
