"""The journal: commits changes to a workspace all or nothing, and undoes and redoes them."""
