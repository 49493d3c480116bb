"""What each figure means, for a reader who does not know the field."""

from earmark.report.wording import words

_MEANINGS = {
    "wer": "the word error rate: wrong, missing and added words, as a share of those said",
    "wer_own": "the word error rate by earmark's own rules, on the same samples",
    "cer": "the character error rate: wrong, missing and added letters, as a share of those said",
    "cpwer": "the word error rate of each speaker's own words, so a wrong speaker is an error too",
    "tcpwer": "cpWER in which a word is right only if it is also near its true time",
    "wder": "the share of the recognised words that are put under the wrong speaker",
    "der": "the diarization error rate: missed, invented and misattributed speech, by its time",
    "jer": "the Jaccard error rate: how far each speaker's time is wrong, with all weighed alike",
    "cpwer_words": "the part of cpWER that would remain with every word under its true speaker",
    "cpwer_speakers": "the part of cpWER that comes from words under the wrong speaker",
    "der_missed": "the share of the speaking time in which too few people are heard",
    "der_false_alarm": "the time in which too many people are heard, as a share of speaking time",
    "der_confusion": "the share of the speaking time that is given to the wrong speaker",
    "speaker_count_error": "how many speakers too many or too few a recording has, on average",
    "word_time_error": "how far a word's start and end lie from their true times, on average",
    "keyword_recall": "the share of your key terms, as often as they were said, that were written",
    "entity_recall": "the share of numbers, amounts, codes, addresses and names written exactly",
    "slu_f1": "a balance of missed and invented slot values, with credit for near misses",
    "exact_match": "the share of the answers that are wholly right",
    "f1_weighted": "a balance of misses and false alarms, in which common labels weigh more",
    "f1_macro": "a balance of misses and false alarms, in which every label weighs the same",
    "accuracy_own": "the share of right answers as earmark reads them, from the same replies",
    "rating": "the mean of a grading model's marks, from 1 to 5",
    "followed": "the mean of four shares: strict and loose checks, by prompt and by instruction",
    "token_f1": "how far the words of an answer overlap those of the right one",
    "chrf": "how far a translation's runs of letters overlap those of a human one",
    "bleu": "how far a translation's runs of words overlap those of a human one",
    "latency_p50": "the wait for a reply that half of the requests stay under",
    "latency_p95": "the wait for a reply that 19 requests in 20 stay under",
    "final_latency_p50": "the usual wait from the end of the caller's speech to the final text",
    "final_latency_p95": "the wait for the final text that 19 turns in 20 stay under",
    "first_partial_p50": "the usual wait from the start of the caller's speech to any text",
    "first_turn_wer": "the WER of the text that an agent would have answered",
}  # fmt: skip
_PLURALS = {
    "cut_off_rate": "the turns that the system ended while the caller had more to say",
    "missing_final_rate": "the turns whose final text had not come when the wait ran out",
    "unstable_word_rate": "those that were shown and then changed, as a share of the final words",
}


def meaning(key: str, kind: str) -> str:
    """A sentence that defines a figure of this kind of task. Empty if its name is enough."""
    name = words.metric_name(key, kind)
    found = _MEANINGS.get(key) or _PLURALS.get(key)
    return f"{words.capitalised(name)} {verb(key)} {found}." if found else ""


def verb(key: str) -> str:
    return "are" if key in _PLURALS else "is"
