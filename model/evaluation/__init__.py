"""Scoring models on labelled files."""
