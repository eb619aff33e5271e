"""The Gaussian-mixture HMM, which aligns the corpus and corrects the classic scorer."""

from earmark_tools.hmm.alignments import Alignment, Alignments, align_corpus, fingerprint

__all__ = ["Alignment", "Alignments", "align_corpus", "fingerprint"]
