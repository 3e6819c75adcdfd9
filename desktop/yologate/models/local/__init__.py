"""The model that Yologate downloads and runs itself."""
