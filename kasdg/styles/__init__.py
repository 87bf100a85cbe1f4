"""Styles as data: banks of sentences, their search, and the user's library."""
