"""`tagmill report`: one page about an output folder."""
