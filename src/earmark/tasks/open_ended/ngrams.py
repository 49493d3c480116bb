"""chrF and BLEU from counts that add up, equal to sacreBLEU's defaults but as fractions.

sacreBLEU itself gives a segment's chrF counts by no public route, and scores one sum at a time,
where a bootstrap needs thousands.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from earmark.stats.metric import Floats, divide

_CHAR_ORDERS = range(1, 7)
_WORD_ORDERS = range(1, 5)
_BETA = 2

_KINDS = ("shared", "reply", "reference")
CHRF_COLUMNS = tuple(f"{kind}_char{n}" for n in _CHAR_ORDERS for kind in _KINDS)
BLEU_COLUMNS = (*(f"{kind}_word{n}" for kind in _KINDS[:2] for n in _WORD_ORDERS), "words")

# The rules of WMT's mteval-v13a: symbols stand apart, but not "." and "," between digits.
_SPLITS = (
    (re.compile(r"""([ !"#$%&()*+/:;<=>?@\[\\\]^_`{|}~])"""), r" \1 "),
    (re.compile(r"([^0-9])([.,])"), r"\1 \2 "),
    (re.compile(r"([.,])([^0-9])"), r" \1 \2"),
    (re.compile(r"([0-9])-"), r"\1 - "),
)
_MARKUP = {"<skipped>": "", "-\n": "", "\n": " "}
_MARKUP |= {"&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}
# What sacreBLEU's `zh` takes for Chinese, which includes general punctuation and symbols.
_CHINESE = re.compile(
    "([\u2001-\u2a6d\u2e80-\u2fdf\u2ff0-\u303f\u3100-\u312f\u31a0-\u31ef\u3200-\u4db5\u4e00-\u9fbb"
    "\uf900-\ufa2d\ufa30-\ufa6a\ufa70-\ufad9\ufe10-\ufe1f\ufe30-\ufe4f\uff00-\uffef])"
)


def chrf_counts(reply: str, references: Sequence[str]) -> dict[str, float]:
    """The counts against the reference that suits the reply best."""
    hyp_grams = [_grams("".join(reply.split()), n) for n in _CHAR_ORDERS]
    candidates = []
    for reference in references:
        counts: list[float] = []
        for n, given in zip(_CHAR_ORDERS, hyp_grams, strict=True):
            wanted = _grams("".join(reference.split()), n)
            counts += [(wanted & given).total(), given.total() if wanted else 0, wanted.total()]
        candidates.append(tuple(counts))
    best = chrf(np.array(candidates, dtype=np.float64)).argmax() if len(candidates) > 1 else 0
    return dict(zip(CHRF_COLUMNS, candidates[best], strict=True))


def chrf(sums: Floats) -> Floats:
    shared, given, wanted = (sums[..., kind::3] for kind in range(3))
    orders = ((given > 0) & (wanted > 0)).sum(axis=-1)
    precision = divide(divide(shared, given, 0.0).sum(axis=-1), orders, 0.0)
    recall = divide(divide(shared, wanted, 0.0).sum(axis=-1), orders, 0.0)
    score = divide((1 + _BETA**2) * precision * recall, _BETA**2 * precision + recall, 0.0)
    return np.where(wanted[..., 0] > 0, score, np.nan)


def bleu_counts(reply: str, references: Sequence[str], tokenizer: str) -> dict[str, float]:
    words, *wanted = (tuple(_TOKENIZERS[tokenizer](t.rstrip())) for t in (reply, *references))
    shared, given = [], []
    for n in _WORD_ORDERS:
        allowed: Counter[Sequence[str]] = Counter()
        for reference in wanted:
            allowed |= _grams(reference, n)
        hyp_grams = _grams(words, n)
        shared.append((hyp_grams & allowed).total())
        given.append(hyp_grams.total())
    nearest = min(map(len, wanted), key=lambda length: (abs(length - len(words)), length))
    return dict(zip(BLEU_COLUMNS, (*shared, *given, nearest), strict=True))


def bleu(sums: Floats) -> Floats:
    shared, given, wanted = sums[..., :4], sums[..., 4:8], sums[..., 8]
    # Each further order with no match counts as half as much of one.
    smoothed = np.where(shared > 0, shared, 0.5 ** np.cumsum(shared == 0, axis=-1))
    precision = divide(smoothed, given, 0.0).prod(axis=-1) ** (1 / len(_WORD_ORDERS))
    brevity = np.exp(np.minimum(1 - divide(wanted, given[..., 0], np.inf), 0))
    return np.where(wanted > 0, precision * brevity * (shared[..., 0] > 0), np.nan)


def _grams(units: Sequence[str], n: int) -> Counter[Sequence[str]]:
    return Counter(units[at : at + n] for at in range(len(units) - n + 1))


def _split(text: str) -> list[str]:
    for pattern, spaced in _SPLITS:
        text = pattern.sub(spaced, text)
    return text.split()


def _13a(text: str) -> list[str]:
    for written, meant in _MARKUP.items():
        text = text.replace(written, meant)
    return _split(f" {text} ")


_TOKENIZERS: dict[str, Callable[[str], list[str]]] = {
    "13a": _13a,
    "zh": lambda text: _split(_CHINESE.sub(r" \1 ", text.strip())),
    "char": lambda text: list("".join(text.split())),
}
