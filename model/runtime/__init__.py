"""The fast path: integer networks and decoders in compiled loops, without torch."""
