"""`tagmill.read` and `tagmill.query`, over one state of an output folder."""
