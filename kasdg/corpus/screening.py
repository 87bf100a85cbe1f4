"""Keeps profanity and slurs in real text out of training."""

import re

_OFFENSIVE = re.compile(
    r"fuck|shit|bitch|cunt|nigg|whore|porn|\b(?:ass(?:hole)?|bastard|chinam[ae]n|chink|cock|coolie|coon|dago|darke?y|"
    r"darkie|dick(?:head)?|fag(?:got)?|gook|g[iy]ps(?:y|ie)|half-breed|heathen|injun|jew(?:ess)?|kike|mongrel|mulatto|"
    r"negr(?:o|oe|ess)|pussy|rap(?:e|ed|ist)|redskin|retard(?:ed)?|savage|slut|spic|squaw|tit|tranny|wank\w*)s?\b",
    re.IGNORECASE,
)


def is_offensive(text: str) -> bool:
    return _OFFENSIVE.search(text) is not None
