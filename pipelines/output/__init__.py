"""The output folder: its schema, files and commits."""
