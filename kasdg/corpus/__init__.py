"""Reading text and dialogues from files."""
