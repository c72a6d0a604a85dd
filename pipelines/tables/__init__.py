"""The declared tables: their schemas, files and flat views, and the snapshot that lists them."""
