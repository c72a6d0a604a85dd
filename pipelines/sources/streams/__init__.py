"""From stored bytes to frames of text: compression, encodings, byte ranges, archives."""
