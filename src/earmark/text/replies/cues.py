"""The words around a mention that say what a reply makes of it.

Each pattern reads a short window of `Wording.words` joined by spaces, where `@` stands for another
mention. English is covered in depth; other languages for their answer words and negations.
"""

import regex

from earmark.text.replies.lexicon import UNSPACED


def _cue(pattern: str) -> regex.Pattern[str]:
    """Scripts without spaces are matched a character at a time, so space theirs out."""
    return regex.compile(regex.sub(rf"(?<=[{UNSPACED}])(?=[{UNSPACED}])", " ", pattern))


_END = r"(?: [.,:?¶()]|$)"
_IS = "is|are|was|be|es|est|ist|lautet|é|è|это|是|为|為|は|은|는"
_SURELY = r"\w+ly|very|quite|most|more|so|then|also|still|indeed|therefore|thus|hence|rather|just"
_NOUN = "option|letter|choice|opción|opção|вариант|选项"
# What may stand between a cue and its mention.
_THEN = rf"(?: (?:[:,¶(]|an?|the|{_NOUN}|{_SURELY}|(?:it|that|this) is))* $"
_ANSWER = (
    "answer|choice|guess|pick|label|prediction|verdict|classification|conclusion|selection"
    "|(?:correct|right|best|likely|appropriate|closest) (?:option|one|letter|match|fit)"
    "|respuesta|réponse|antwort|resposta|risposta|antwoord|cevap|ответ|उत्तर|الإجابة"
    "|答案|回答|答え|正解|정답"
)
_RIGHT = (
    "correct|right|best|answer|choice|pick|guess|likely|probable|appropriate|accurate|closest"
    "|better|match|fit|one"
)

_SLOT = r"(?: (?!(?:i|it|based)\b)[^@.,:?¶ ]++)"

SPEECH = regex.compile(
    r"\b((?<!(?:\bI|d|ll|to) )say|says|(?<!\bI )(?:said|saying)|asks|asking|words"
    r"|transcript|transcription)\b[:,* ]{1,6}[\"“][^\"“”]{0,2000}[\"”]",
    regex.I,
)
"""What the recording is quoted as saying. This and the next two read the text as written."""
BOLD = regex.compile(r"(?<=\s\*\*)[^*\n:]{1,80}(?=\*\*(?!:))")
_ITEMS = (r"[-*•] ", r"\d+[.)] ", r"[^\w\n]{0,3}(?:Option )?[A-Ja-j][.):]", r"\w+:")
_SCORES = r"\b(?:\w++: [\w.%]++(?:[,;] |$)){2,}+|"
LIST = regex.compile(_SCORES + "|".join(rf"(?:^[ \t]*+{i}.*+\n?){{2,}}+" for i in _ITEMS), regex.M)
OTHER_ANSWER = _cue(
    rf"(?<!(?:this|that|which|each|wrong) )\b(?:{_ANSWER}|emotion(?= :))"
    rf"(?: (?:{_IS}|would be)(?: [:¶,])*+{_SLOT}+?|(?: :)(?: ¶)?{_SLOT}{{1,4}}?)"
    r" (?:[.,¶]|because|since|but|though|although)(?!\S)"
)
"""Matches a declared answer that is none of those on offer."""

# Before a mention.

CLAUSE_START = _cue(
    r"[.:?¶]|[,(](?! such as| like| including)"
    r"|\b(?:(?<!anything )but|however|because|since|(?<!not )(?:so(?! is)|yet)|therefore|thus"
    r"|hence|while|whereas|just|only|and|which|instead(?! of)|rather(?! than)|other than|except"
    r"|apart from|aside from|besides|pero|sino|mais|aber|sondern|mas|ma|но|а|而|但|不过|所以)\b"
    r"|@(?= (?:it|the answer|she|he|i|they|this|that is)\b)"
)
NEGATION = _cue(
    r"\b(?:not(?! mistaken| wrong| far)|never|neither|nor|none|nothing|hardly|unlike|unlikely"
    r"|no(?! (?:it|i|the|that|this|there|she|he|wait|actually|sorry|doubt|question|mistaking)\b)"
    r"|without(?! (?:a |any )?(?:doubt|question))|(?<!no |a |any |little )doubt|doubtful"
    r"|(?:rather|better|more(?: \S+){0,4}) than|instead of|as opposed to|anything but|far from"
    r"|rul(?:e|es|ed|ing) out|eliminat\w+|exclud\w+|lack\w*|absence|free of|free from"
    r"|(?:wrong|incorrect|second best|next best|least likely|worst) (?:answer|option|choice|one)s?"
    r"|opposite of|less than(?= $)|too \w+ to be|(?:prefer|choose|pick|favou?r) @ over"
    r"|let (?:me|us|is) (?:think about|consider|examine|start with)"
    r"|fail\w* to|unable|impossible|whether|please|mistaken? for|confused with"
    r"|nicht|kein\w*|weder|pas|ni|não|nem|niet|geen|не|нет|ни|ليس|ليست|غير|لا|ไม่)\b"
    r"|\b(?:non|less) (?:è |un |una )*$|(?:不|没|沒|非(?! 常))(?: \S){0,3} $"
)
# These deny something else: "the lack of energy suggests", "the word that is not stressed is".
SPENT_NEGATION = _cue(
    r"\b(?:no|without|lack\w*|absence)(?: (?!that\b|if\b|whether\b|to\b)\S+){1,6}?"
    r" (?:is|are|sounds(?= $)|seems|suggests?|indicates?|means|points|implies|makes)\b"
    r"|(?:^|\b(?:that|who)) (?:is|are|was|does|do|has) not(?: \S+){1,6}? (?:is|sounds)"
    r"(?= (?:option |an? |the )?$)|\b(?:no|not an?)(?: (?!that\b)\S+){1,3}? the answer\b"
)
DOUBT = _cue(
    r"\b(?:maybe|perhaps|possibly|possible|potentially|might|may|could(?! hear)|if|either"
    r"|unsure|uncertain|unclear|hard to|difficult to|(?:i|first) thought|so is"
    r"|vielleicht|quizás?|tal vez|peut être|talvez|возможно|可能|也许)\b"
)
CONCESSION = _cue(
    r"\b(?:although|though|despite|at first|initially|tempt\w+|between"
    r"|among|hints? of|touch of|trace of|pretend\w*|feign\w*|outwardly|superficially|used to be"
    r"|(?:tr(?:y|ies|ied|ying)|attempt\w*) to (?:sound|seem|appear|act|look|stay|be)"
    r"|(?:words|wording|text|lyrics|transcript)(?: \w+)? (?:are|is|sounds?|seems?))\b"
)
# "All but B" denies only at a sentence's start: "I do not hear anything except rain" affirms.
UNREAL = _cue(
    r"\b(?:(?:if|had) (?!i\b)[^.?¶]*|otherwise[^.?¶]*)\b(?:would|may|might|could)\b[^.?¶]*$"
    r"|[.:?¶] (?:all|any\w*"
    rf"|every\w*)(?: \w+){{0,2}} (?:but|except(?: for)?|other than|apart from){_THEN}"
    rf"|, (?:which is )?(?:similar|close) to{_THEN}|\bi(?: am)? $"
)
TOPIC = _cue(
    r"\b(?:(?:talk|speak|chat|read|complain)\w* about|discuss\w*|mention(?:s|ing))"
    r"(?: (?:an?|the|his|her|their|some))?$"
)
ECHO = _cue(r"[.¶](?: the)?(?: \w+)? options (?:are|:)[ :¶(]* $")
RUNNER_UP = _cue(rf"\b(?:secondary|second|runner up|alternative)(?: \w+)? :{_THEN}")
QUESTION = _cue(
    r"[.:?¶] (?:is|are|was|does|do|did|can|could|would|should|what|which|who|how) [^.?¶]*$"
)
DECLARATION = _cue(
    rf"(?:\b(?:{_ANSWER}|scenario|category|class|intent)"
    rf"(?: (?!but\b|and\b)\w+){{0,6}}? (?:{_IS}|to|[:¶])"
    r"|\b(?:i|we|let is|me)(?: \w+){0,3}? (?:choose|chose|pick|select|say|guess|answer|vote"
    r"|go(?:ing)? (?:with|for)|opt for|settle on|stick with|lean towards?)"
    rf"|\b(?:classif|label|categori)\w*(?: \w+){{0,4}} as|选|选择|選){_THEN}"
)
CONCLUSION = _cue(
    r"(?:[.?¶]|\b(?:so|therefore|thus|hence|overall|in conclusion|ultimately|leaves|leaving"
    rf"|{_ANSWER}|所以))(?: it must be| i think| i believe)?{_THEN}"
)
PREDICATE = _cue(
    rf"(?:[:,]|\b(?:{_IS}|sounds?|seems?|appears?|feels?|like|as|hear|think|believe|but|suggests?"
    rf"|indicates?|points? to|means?|meant|wait|sorry|actually|rather|make that|to"
    rf"|about|reflection|thought|in fact|in truth)){_THEN}"
)

# After a mention.

ENDS_CLAUSE = _cue(
    rf"{_END}| (?:because|since|as|given|due|based|but|though|with|here|overall|to me|for sure"
    r"|instead|です|입니다|的|है)\b"
)
ENDS_SENTENCE = _cue(r"(?: [.¶)]|$)")
REJECTION = _cue(
    r"(?: (?!(?:because|since|as|but|and|that|which|there|it|i|this|s?he|they)\b)\w+)?"
    r"(?: (?:is|are|was|were|seems?|sounds?|looks|(?:would|can|must|should) be)"
    rf"(?: (?:{_SURELY}|both|all))* (?:not(?: (?:{_SURELY}|an?|the|my|good))*"
    rf"(?: (?:{_RIGHT}|it|present|audible|heard|there|case|option|possible|plausible|supported"
    rf"|detected|what|in)\b|{_END})|(?:wrong|incorrect|unlikely|ruled out|eliminated"
    r"|(?:less|(?:the )?least) likely|excluded|absent|inaudible|impossible|false|a distractor)\b"
    rf"|out{_END})"
    r"| (?:does|do|did|would|can|could) not"
    r" (?:\w+ly |quite )?(?:fit|match|apply|work|make|be|seem|sound|describe|appear)\b"
    rf"| would (?!fit|match|(?:be|seem) (?:(?:{_SURELY}|the|my|a|good) )*(?:{_RIGHT})\b))"
    rf"| no{_END}"
    rf"| [:?(,] (?:(?:no|nope|none|false|absent|not (?:really|quite|at all|{_RIGHT}|present))"
    rf"{_END}|wrong|incorrect|unlikely)| \? (?:no|not|i do not)\b|(?: :)? [✗✘❌]"
    r"| to (?:help|assist|say|classify|analy[sz]e|listen|provide|try)\b"
    r"| (?:では|じゃ) [なあ]| (?:[이가은는] )?아 [니닙닌]"
    r"| नहीं| değil| 不 (?:对|對|正)"
)
AFFIRMATION = _cue(
    r" (?:is|seems|appears|looks|sounds|(?:would|must|should) be)"
    rf"(?: (?:{_SURELY}|to be|like|the|my|final|only))*? (?:{_RIGHT})\b(?! to\b)"
    rf"| (?:fits|matches) (?:the )?(?:best|better)| it is{_END}| [:?(] (?:correct|yes|true){_END}"
    r"| yes [.¶]|(?: :)? [✓✔✅]| 是正确| が正解"
)
LATE_DOUBT = _cue(
    r"(?: \w+)?(?: (?:is|are|seems?) (?:also )?(?:possible|plausible|tempting|a possibility)"
    rf"| (?:could|might|may) (?:also )?(?:be|fit|work)| [,(] (?:maybe|perhaps|possibly){_END})"
    r"| if (?!i\b)"
)
ASKS = _cue(r"[^.¶]*\?")
GOES_ON_WITH_OR = _cue(r"(?: \w+)?(?: ,(?: \S+){1,3}?){0,4}?(?: ,)? n?or\b")
OR_BEFORE = _cue(r"\bor(?: an?| the| some)?$")
OR_AFTER = _cue(
    r"(?:[,(] )?or (?!\w+ing\b)|\w+ing (?:, )?or (?:an?|the|maybe|perhaps) "
    r"|(?:\w+ ){0,3}[,(]? ?(?:but|though|although) i "
    r"(?:am not (?:sure|certain)|can not (?:tell|be))"
)

# Between mentions, and after the last.

ALTERNATIVE = _cue(
    r"(?:[.,(¶] ){0,2}(?:n?or|/|oder|noch|ou|o|ni|или|或|或者|还是|か"
    r"|versus|vs(?: \.)?|maybe|perhaps|possibly)"
    rf"(?: (?:,|else|maybe|perhaps|possibly|even|an?|the|{_NOUN}))*"
)
ADDITION = _cue(rf"(?:, )?(?:and|und|et|y|и|和|と)(?: (?:/ or|also|an?|the|{_NOUN}))*")
ENUMERATION = _cue(rf"(?:[,(](?: |$))?(?:an?|the|{_NOUN})?")
CORRECTION = _cue(
    r"\b(?:wait|sorry|oops|hmm+|kidding|correction|i meant?|scratch that|make that|or rather"
    r"|my mistake|i was wrong|on (?:second|reflection|closer)|second thought"
    r"|reconsider\w*|listen\w* again|chang\w+ my|ultimately|不对|等等|更正)\b"
    r"|(?:^|[.,:?¶(] |\b(?:but|no|it is) )actually\b"
    r"|(?:^|[.,:¶] )no [,.:]|\bbut (?:\w+ ){0,2}(?:really|in fact|in truth)(?: an?| the)?$"
)
RETRACTION = _cue(
    r"\b(?:scratch that|i was wrong|that (?:is|was) (?:wrong|incorrect|not (?:right|correct))"
    r"|wait (?:, )?no [.,¶]|no (?:, )?wait)"
)
INDECISION = _cue(
    r"\b(?:(?:can not|unable to|hard to|difficult to|impossible to) (?:\w+ly )?"
    r"(?:tell|decide|say|determine|know|choose)|do not know|no idea|not sure)\b"
)
