"""The papers' systems, to compare the default one with, a file each."""
