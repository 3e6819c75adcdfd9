"""Everyday tasks for an assistant, each judged by the disk and the reply. All of them are model-labelled."""
