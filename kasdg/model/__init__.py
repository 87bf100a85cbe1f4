"""The networks, their losses, decoding and checkpoints."""
