"""BLEU, chrF and a paired significance test, all by sacreBLEU."""

from collections.abc import Sequence
from dataclasses import dataclass

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from heedful.errors import HeedfulError

_TOKENISERS = {"zh": "zh", "zho": "zh", "cmn": "zh", "ja": "ja-mecab", "jpn": "ja-mecab", "ko": "ko-mecab", "kor": "ko-mecab"}


@dataclass(frozen=True)
class Scorer:
    """Scores translations against one set of references."""

    references: Sequence[str]
    language: str = "de"
    tokenised: bool = False  # Such text is scored as it stands, as its papers do.

    def bleu(self, hypotheses: Sequence[str]) -> float:
        return self._bleu().corpus_score(self._aligned(hypotheses), [self.references]).score

    def scores(self, hypotheses: Sequence[str]) -> dict[str, float | str]:
        bleu = self._bleu()
        return {
            "bleu": bleu.corpus_score(self._aligned(hypotheses), [self.references]).score,
            "chrf": CHRF().corpus_score(hypotheses, [self.references]).score,
            "signature": str(bleu.get_signature()),
        }

    def p_value(self, hypotheses: Sequence[str], others: Sequence[str]) -> float:
        """How often chance gives a BLEU gap this wide, by paired bootstrap resampling (Koehn, 2004)."""
        from sacrebleu.significance import PairedTest

        if self.bleu(hypotheses) == self.bleu(others):
            return 1.0  # sacreBLEU counts only strictly wider gaps, and so would call no gap significant.
        systems = [("other", others), ("ours", hypotheses)]
        _, results = PairedTest(systems, {"BLEU": self._bleu()}, [self.references], test_type="bs")()
        return float(results["BLEU"][1].p_value)  # type: ignore[union-attr, arg-type]

    def _aligned(self, hypotheses: Sequence[str]) -> Sequence[str]:
        if len(hypotheses) != len(self.references) or not hypotheses:
            raise HeedfulError(
                f"There are {len(hypotheses):,} translations and {len(self.references):,} references. "
                "Scoring needs one of each a line."
            )
        return hypotheses

    def _bleu(self) -> BLEU:
        language = self.language.lower().replace("_", "-").partition("-")[0]
        tokeniser = "none" if self.tokenised else _TOKENISERS.get(language, "13a")
        try:
            return BLEU(tokenize=tokeniser, force=True)
        except RuntimeError as error:
            raise HeedfulError(
                f"Scoring {self.language!r} needs its tokeniser: pip install 'sacrebleu[{tokeniser[:2]}]'"
            ) from error
