"""Unlabelled text as counted words and shuffled windows."""
