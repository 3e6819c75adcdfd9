"""The core's file, shell and web tools. A tool only proposes: `approval` judges the proposal and carries it out."""
