"""`tagmill distil`: a large model labels a sample of a corpus, for a small one to learn from."""
