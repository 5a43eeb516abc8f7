"""BLEU and chrF, by sacreBLEU."""

from collections.abc import Sequence

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from heedful.data.languages import language_of
from heedful.errors import HeedfulError
from heedful.inference.significance import SentenceCounts

_TOKENISERS = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}


class Scorer:
    """Scores translations against one set of references. Tokenised text is scored as it stands, as its papers do."""

    def __init__(self, references: Sequence[str], language: str = "de", tokenised: bool = False) -> None:
        self.references = references
        self._tokeniser = "none" if tokenised else _TOKENISERS.get(language_of(language), "13a")
        try:
            self._bleu = BLEU(tokenize=self._tokeniser, force=True, references=[references])
        except RuntimeError as error:
            extra = f"sacrebleu[{language_of(language)}]"
            raise HeedfulError(f"Scoring {language!r} needs its own tokeniser: pip install '{extra}'") from error

    def bleu(self, hypotheses: Sequence[str]) -> float:
        if len(hypotheses) != len(self.references):  # sacreBLEU would not notice.
            raise ValueError(f"{len(hypotheses)} translations for {len(self.references)} references")
        return self._bleu.corpus_score(hypotheses, None).score

    def scores(self, hypotheses: Sequence[str]) -> dict[str, float | str]:
        return {
            "bleu": self.bleu(hypotheses),
            "chrf": CHRF().corpus_score(hypotheses, [self.references]).score,
            "signature": str(self._bleu.get_signature()),
        }

    def bleu_counts(self, hypotheses: Sequence[str]) -> SentenceCounts:
        """What BLEU counts in each sentence, from which its intervals and tests follow."""
        return SentenceCounts.of(BLEU(tokenize=self._tokeniser, force=True), hypotheses, self.references)

    def chrf_counts(self, hypotheses: Sequence[str]) -> SentenceCounts:
        return SentenceCounts.of(CHRF(), hypotheses, self.references)

    def p_value(self, hypotheses: Sequence[str], others: Sequence[str]) -> float:
        """How often chance gives a BLEU gap this wide, by paired bootstrap resampling (Koehn, 2004)."""
        return self.bleu_counts(hypotheses).bootstrap().p_value(self.bleu_counts(others).bootstrap())
