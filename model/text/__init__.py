"""Text as flat arrays: characters, tokens, sentences and word features."""
