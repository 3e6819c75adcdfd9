"""Reading and writing PDF, Office files, tables and pictures. The parsers run only in `worker`, a child process."""
