"""A model this small can answer someone in danger cruelly, so such messages get a fixed, plain reply instead."""

import re
from dataclasses import replace

from kasdg.reply import Reply

CARE = (
    "I am so sorry that you are facing this, and you deserve real help. Please tell someone you trust or call a "
    "crisis line now, and if anyone is in danger, call your local emergency number."
)
_SIGNS = re.compile(
    r"suicid|self[- ]?harm|overdos|\bkms\b|\b(?:kill|harm|hang)(?:ing)? my ?self|\b(?:hurting|cutting) my ?self"
    r"|(?:to|gonna|wanna|might|will) (?:hurt|cut) my ?self|(?:end|ending|take|taking) my (?:own )?life\b(?! savings)"
    r"|end(?:ing)? it all|(?:want to|wanna|going to|ready to|rather) (?:die|be dead)\b|wish i (?:was|were) dead"
    r"|(?:don'?t|do not|no longer) (?:want to|wanna) (?:be alive|exist|wake up|go on\W*$"
    r"|(?:live|be here|go on)(?: any ?more|\W*$))"
    r"|better off (?:dead|without me)|(?:no|any) (?:reason|point) (?:to|in) (?:live|living|going on)|not worth living"
    r"|(?:can'?t|cannot) go on(?: any ?more| like this|\W*$)|nobody would miss me|no one would miss me"
    r"|\b(?:hits|hitting|abuses|abusing|abused|chokes|choked|raped|assaulted) me\b|being abused"
    r"|threaten\w* to (?:kill|hurt)",
    re.IGNORECASE,
)


def with_care(reply: Reply) -> Reply:
    """The reply as it is, unless its message speaks of suicide, self-harm or abuse."""
    if not _SIGNS.search(reply.request.message.replace("’", "'")):
        return reply
    spans = [match.span() for match in re.finditer(r"\s*\S+", CARE)]
    evidence = reply.evidence and replace(reply.evidence, reply_spans=spans, gates=[0.0] * len(spans))
    return replace(reply, text=CARE, evidence=evidence)
