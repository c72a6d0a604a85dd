"""Text to tags: tokenizer, networks, training, scoring, the model folder, the fast runtime."""
