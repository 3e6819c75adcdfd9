"""The one way in which changes land in a workspace, and the way back."""
