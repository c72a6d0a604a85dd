"""What a trained model is on disk, and which one a run uses."""
