"""Reads git's data through a FileView. No setting, hook or filter of a repository is ever run."""
