"""Wikitext to the prose that a reader sees."""
