"""The control socket, through which other processes of this user reach the one that hosts the runtime."""
