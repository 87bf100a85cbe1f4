"""Training: batches, back-translation and the loop."""
