"""The plain torch modules: what is trained, and the reference for the fast path."""
