"""tagmill turns raw corpora into Parquet tables of linguistic annotations."""
