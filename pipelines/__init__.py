"""Corpora in, Parquet out."""
