"""Tells a reply to the speaker from a transcript of the speaker, in English.

A bad transcript still runs alongside what was said, and sounds like it. A reply to a question or an
order either speaks as an assistant does, or drops the asking and goes on about the same subject.
Both texts are normalised tokens.
"""

from rapidfuzz.fuzz import partial_ratio, ratio

from earmark.text.patterns import lazy

_ASKING = "what|who|whom|whose|which|when|where|why|how"
_AUXILIARY = "am|is|are|was|were|do|does|did|can|could|will|would|shall|should|have|has|may"
_ORDERS = (
    "add|answer|arrange|ask|book|brighten|bring|build|buy|calculate|call|cancel|change|check|classify"
    "|clean|clear|close|compare|compose|convert|craft|create|decrease|define|delete|describe|dim|discuss"
    "|draft|edit|email|erase|explain|extract|find|generate|get|give|help|identify|increase|inform"
    "|let|list|lock|look|lower|make|move|mute|name|notify|open|order|pause|pay|play|post|provide|put|raise"
    "|read|recommend|remind|remove|repeat|reply|reserve|reset|resume|rewrite|save|schedule|search"
    "|send|set|show|skip|start|stop|suggest|summari[sz]e|switch|tell|text|transfer|translate|turn"
    "|tweet|update|wake|write"
)
_QUESTION = lazy(rf"(?:{_ASKING}|{_AUXILIARY})\b")
_REQUEST = lazy(
    rf"^(?:(?:hey|hi|ok|okay|now|and|olly|alexa|siri|google) )*(?:{_ORDERS}|{_AUXILIARY})\b"
    rf"|^(?:\S+ ){{0,2}}(?:{_ASKING})\b"
    rf"|\b(?:please|(?:[cw]ould|can|will|should|do|did|are) (?:i|you|they)"
    r"|(?<!he )(?<!it )(?:is|are) there"
    rf"|(?:{_ASKING}) (?:{_AUXILIARY}|much|many)|i (?:want|need|would like|am looking))\b"
)
_ASSISTANT_OPENS = lazy(
    r"(?:sure|certainly|of course|absolutely|done|got it|no problem|understood|here (?:is|are)"
    r"|(?:yes|no|okay|ok|alright|all right) (?:i|it|you|your|there|the|they|\w{3,}ing)"
    r"|(?:now )?(?:playing|setting|turning|adding|sending|calling|opening|creating|deleting"
    r"|removing|ordering|booking|searching|checking|dimming|starting|stopping|switching)"
    r"|to \w+ (?:an?|the|your))\b"
)
_ASSISTANT_SAYS = lazy(
    r"\b(?:i (?:have|will|just) (?!to )(?:\w+ )?"
    r"(?:\w{3,}ed|set|sent|put|made|found|remind|play|add|turn)"
    r"|i found|i am (?:unable|not able) to|happy to help|for you$"
    r"|(?:has|have) been (?:\w{3,}ed|set|sent|made)|(?:is|are) (?:now|currently|set (?:for|to))"
    r"|you (?:have|can|do not have|will need|should|are all set)"
    r"|(?:do|would) you (?:want|like|plan|wish|prefer))\b"
)
_STATEMENT = lazy(r"(?:the|your|it|there|they) (?:\S+ )*?(?:is|are|was|will|has) (?P<news>.+)")
_GRAMMAR = frozenset(
    f"{_ASKING}|{_AUXILIARY}|a|an|the|this|that|these|those|it|i|me|my|you|your|we|us|our|he|she"
    "|they|them|his|her|their|there|to|of|in|on|at|for|from|with|by|about|and|or|but|not|no|any"
    "|some|be|been|please|so|up|if|as".split("|")
)
_ALIKE = 70
"""Runs of letters that share this per cent of their length may be one sound, misheard."""
_OPENING = 8  # letters
_LONGEST_REQUEST = 60
"""In more words than these, some mishearing is bound to look like an assistant's phrase."""
_MORE = 5
"""So many letters past the end of what was said are more than a mishearing adds."""


def answers_the_speaker(ref_tokens: list[str], hyp_tokens: list[str]) -> bool:
    """Whether the reference asks for something, and the hypothesis responds to it."""
    if not 0 < len(ref_tokens) <= _LONGEST_REQUEST:
        return False
    # Letters are compared without their spaces, since a mishearing moves those.
    speech, reply = "".join(ref_tokens), "".join(hyp_tokens)
    keeps_asking = ref_tokens[0] == hyp_tokens[0] or _opens_like(speech[:_OPENING], reply)
    if (keeps_asking or len(reply) <= len(speech)) and ratio(speech, reply) >= _ALIKE:
        return False
    if not (request := _REQUEST.search(" ".join(ref_tokens))):
        return False
    words = " ".join(hyp_tokens)
    if len(hyp_tokens) > 2 * len(ref_tokens) + 10 and not _is_within(speech, reply):
        return True
    opening = _ASSISTANT_OPENS.match(words)
    if opening and not _opens_like(opening[0].replace(" ", ""), speech):
        return True
    # In noise a recogniser invents everyday phrases too, but not on the speaker's own business.
    subject = set(ref_tokens).intersection(hyp_tokens) - _GRAMMAR
    to_the_speaker = subject or not {"i", "me", "my"}.isdisjoint(ref_tokens)
    if to_the_speaker and not all(_is_within(p, speech) for p in _ASSISTANT_SAYS.findall(words)):
        return True
    if keeps_asking or not subject or request.start() or _QUESTION.match(words):
        return False
    # The subject is followed by words of the model's own: "the capital of France is Paris".
    if (stated := _STATEMENT.match(words)) and not _is_within(stated["news"], speech):
        return True
    return all(_after(word, hyp_tokens) - _after(word, ref_tokens) >= _MORE for word in subject)


def _is_within(phrase: str, letters: str) -> bool:
    return partial_ratio(phrase.replace(" ", ""), letters) >= _ALIKE + 10


def _opens_like(letters: str, text: str) -> bool:
    return ratio(letters, text[: len(letters)]) >= _ALIKE


def _after(word: str, words: list[str]) -> int:
    """How many letters follow the first place of a word."""
    return sum(map(len, words[words.index(word) + 1 :]))
