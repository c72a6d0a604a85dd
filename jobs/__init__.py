"""One thin file per command: parse options, make one call. Each also runs as a script."""
