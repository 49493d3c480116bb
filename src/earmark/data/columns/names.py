"""What people call their columns."""

import unicodedata
from collections.abc import Iterable


def fold(name: str) -> str:
    """A header without its case, spaces and punctuation: `Speaker ID` is `speaker_id`."""
    name = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in name if unicodedata.category(c)[0] in "LMNS") or name


def _names(words: str) -> frozenset[str]:
    return frozenset(map(fold, words.split()))


def named_in(columns: Iterable[str], names: frozenset[str]) -> list[str]:
    return [column for column in columns if fold(column) in names]


TRUTH = _names("reference ref ground_truth truth gold target expected")
ALIASES = {
    "id": _names("utt utt_id utterance_id sample_id segment_id uid"),
    "audio": _names(
        "audio_filepath audio_path audio_file audio_filename path file filename filepath "
        "wav wav_path wav_file wav_filename"
    ),
    "text": TRUTH
    | _names(
        "sentence transcript transcription reference_text ref_text reference_transcript "
        "human_transcript gold_text target_text"
    ),
    "language": _names("lang locale language_code lang_code"),
    "speaker": _names("speaker_id client_id spk spk_id"),
    "start": _names(""),
    "end": _names(""),
    "channel": _names(""),
    "channels": _names(""),
    "turns": _names(""),
    "question": _names("query"),
    "options": _names("choices"),
    "answer": _names("correct_answer gold_answer reference_answer"),
    "label": _names("class true_label gold_label"),
    "slots": _names("entities"),
}
"""Each standard column, and the other headers that are taken for it."""

MAYBE_ID = _names("key clip clip_id audio_id file_id recording recording_id call call_id")
"""These name a row in some files, and a group of rows in others."""
STARTS = _names("start_time start_s start_sec start_seconds start_ms begin begin_time")
ENDS = _names("end_time end_s end_sec end_seconds end_ms stop stop_time")
DURATIONS = _names("duration duration_s duration_sec duration_seconds duration_ms")
TIMES = STARTS | ENDS | DURATIONS | _names("start end offset")
PLACES = TIMES | ALIASES["audio"] | _names("audio channel channels turns")
"""These say where a row's audio is. Copied beside new audio, they would cut it again."""
TEXTS = ALIASES["text"] | {"text"}
REPLIES = _names(
    "hypothesis hyp hyp_text hypothesis_text pred pred_text prediction predicted predicted_text "
    "predicted_label reply response output model_output asr asr_text asr_output machine_transcript"
)
CONTENT = REPLIES | TEXTS | ALIASES["audio"] | {"audio"}
KNOWN = REPLIES.union(ALIASES, MAYBE_ID, TIMES, *ALIASES.values())
