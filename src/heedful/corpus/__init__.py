"""Files in, pairs of sentences out."""

from heedful.corpus.download import CorpusUnavailable
from heedful.corpus.lines import is_blank, open_binary, read_lines, read_text, stream_line_groups
from heedful.corpus.pairs import Corpus
from heedful.corpus.reading import TrainingData, read_corpus, read_training_data
