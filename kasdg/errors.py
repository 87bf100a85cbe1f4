"""The one exception that users are meant to see."""


class KasdgError(Exception):
    """A problem that the user can fix. Its message is one line that names the cause."""
