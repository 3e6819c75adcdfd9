"""The verdict: from an action's effects to allow, ask or refuse."""
