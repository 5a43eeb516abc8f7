import subprocess
import sys

from scripted import Scripted

from heedful.text.decoding import Decoding
from heedful.text.translator import Translator, warnings_by_line


def test_the_pipeline_imports_no_heavy_library():
    code = "import sys, heedful.search.opening; print({'torch', 'babel', 'lxml', 'markdown_it'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_warnings_come_back_with_their_line_and_are_not_logged(caplog):
    found = Translator(Scripted(lambda _: "Hund")).translations(["dog", "dog %s"], Decoding())
    assert warnings_by_line(found, [7, 8]) == [
        "Line 8: the model gave no place to '%s'. It is kept, but check where it stands."
    ]
    assert not caplog.messages


def test_an_item_that_every_wording_loses_is_sought_among_the_next_best_translations():
    class RightInItsList(Scripted):
        def hypotheses(self, sources, search):
            self.write = (lambda text: text.replace("dog", "Hund")) if search.count > 1 else (lambda _: "Hund")
            return super().hypotheses(sources, search)

    [[found]] = Translator(RightInItsList(None)).translations(["dog %s dog"], Decoding())
    assert found.text == "Hund %s Hund"


def test_invisible_characters_change_neither_the_sentences_nor_what_is_read():
    translator = Translator(Scripted(lambda text: f"<{text}>"))
    typed = "\xa0Dogs run.\u200b The ﬁsh\xa0swim 30\u202fk\xadm."
    assert translator.translate([typed, "1\xa0000"]) == ["\xa0<Dogs run.> <The fish swim 30 km.>", "1\xa0000"]
