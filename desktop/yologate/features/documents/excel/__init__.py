"""Workbooks. A change is made in the XML itself, as a library that loads and saves one drops what it does not know."""
