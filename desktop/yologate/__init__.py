"""A desktop tray assistant that you can let run."""
