"""BLEU, chrF and a paired significance test, all by sacreBLEU."""

from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from heedful.data.languages import language_of
from heedful.errors import HeedfulError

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

    def resampled(self, hypotheses: Sequence[str], count: int) -> list[float]:
        """BLEU on `count` resamplings of the sentences, which are the same for every system."""
        single = BLEU(tokenize=self._tokeniser, force=True, effective_order=True)
        scored = (single.sentence_score(ours, [right]) for ours, right in zip(hypotheses, self.references, strict=True))
        table = np.array([[*each.counts, *each.totals, each.sys_len, each.ref_len] for each in scored])
        draws = np.random.RandomState(0).randint(len(table), size=(count, len(table)))  # The stream that never changes.
        sums = (table[rows].sum(0).tolist() for rows in draws)
        return [BLEU.compute_bleu(each[:4], each[4:8], each[8], each[9], "exp").score for each in sums]

    def p_value(self, hypotheses: Sequence[str], others: Sequence[str]) -> float:
        """How often chance gives a BLEU gap this wide, by paired bootstrap resampling (Koehn, 2004)."""
        from sacrebleu.significance import PairedTest

        if self.bleu(hypotheses) == self.bleu(others):
            return 1.0  # sacreBLEU counts only strictly wider gaps, and so would call no gap significant.
        systems = [("other", others), ("ours", hypotheses)]
        metrics = {"BLEU": BLEU(tokenize=self._tokeniser, force=True)}
        _, results = PairedTest(systems, metrics, [self.references], test_type="bs")()
        return float(results["BLEU"][1].p_value)  # type: ignore[union-attr, arg-type]
