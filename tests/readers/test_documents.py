import sys

import docx
import pytest
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from office import pdf, saved

from tooltriage import Retriever
from tooltriage.core.errors import MissingExtraError
from tooltriage.readers.documents import document_files, read_documents


def read(path):
    return [
        (each.id, each.title, each.text.strip()) for each in read_documents(path, "d") if each.text.strip()
    ]


def test_a_page_gives_what_a_reader_sees(file):
    page = (
        "<meta charset=koi8-r><title>Паром</title><style>p {}</style><nav><h2>Menu</h2></nav><h1>Winter</h1>"
        "<p>No <b>b</b>oats\n&amp; no<br>buses<script>a<b</script><table><tr><td>Cork<td>9</table>"
    )
    expected = [("d", "Паром / Winter", "No boats & no\nbuses\nCork | 9")]
    assert read(file("a.html", page.encode("koi8-r"))) == read(file("a.html", page)) == expected


def test_a_word_document_keeps_headings_and_tables(file):
    document = docx.Document()
    document.add_heading("Fähren", 1)
    document.add_paragraph("No boats\trun.")
    row = document.add_table(1, 2).rows[0]
    row.cells[0].text, row.cells[1].text = "Cork", "9"
    assert read(file("a.docx", saved(document.save))) == [("d", "Fähren", "No boats run.\nCork | 9")]


def test_a_pdf_is_cited_by_page(file):
    path = file("time-table.pdf", pdf("The café opens\nat nine.", "", "Closed.", password=""))
    assert read(path) == [
        ("d:p1", "time table", "The café opens at nine."),
        ("d:p3", "time table", "Closed."),
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.pdf", pdf(""), "holds no text"),
        ("b.pdf", pdf("x", password="secret"), "needs a password"),
        ("b.pdf", b"%PDF-1.7 cut off", "is damaged"),
        ("b.docx", b"", "is damaged"),
        ("b.txt", b"\x01\x81\x02", "not UTF-8"),
    ],
    ids=lambda _: "",
)
def test_one_bad_document_is_named_and_the_rest_are_searched(file, tmp_path, name, content, cause):
    file("a.md", "Ferries leave at nine.")
    file(name, content)
    with pytest.warns(UserWarning, match=f"Skipped a document: .*{name}.*{cause}"):
        assert Retriever.from_path(tmp_path).search("ferries")


def test_a_missing_extra_is_named(file, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    file("a.pdf", b"")
    with pytest.raises(MissingExtraError, match="documents"):
        document_files(tmp_path)
    text = file("b.txt", "x")
    with pytest.warns(UserWarning, match=r"a\.pdf.*documents"):
        assert document_files(tmp_path) == [text]


def test_a_corpus_may_be_one_json_list(file):
    corpus = file("c.jsonl", '[\n {"id": "a", "text": "One."},\n {"text": "Two."}\n]')
    assert [(each.id, each.text) for each in read_documents(corpus, "c")] == [("a", "One."), ("c:2", "Two.")]


def test_content_controls_are_read_but_not_a_table_of_contents(file):
    def wrap(element):
        control, content = OxmlElement("w:sdt"), OxmlElement("w:sdtContent")
        element.addprevious(control)
        control.append(content)
        content.append(element)
        return control

    document = docx.Document()
    inner = wrap(document.add_paragraph("Ferries 1")._p)
    for tag in ("w:sdtPr", "w:docPartObj", "w:docPartGallery"):
        inner.insert(0, inner := OxmlElement(tag))
    inner.set(qn("w:val"), "Table of Contents")
    wrap(wrap(document.add_heading("Ferries", 1)._p))
    table = document.add_table(1, 2)
    row = table.rows[0]
    row.cells[0].text, row.cells[1].text = "Cork", "9"
    for element in (row.cells[1]._tc, row._tr, table._tbl):
        wrap(element)
    assert read(file("a.docx", saved(document.save))) == [("d", "Ferries", "Cork | 9")]


def test_linked_folders_are_read_once(tmp_path):
    for name in ("docs/own/a.md", "other/b.md", "private/c.md"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("Ferries leave at nine.")
    docs = tmp_path / "docs"
    links = {"docs/linked": "other", "docs/alias": "docs/own", "other/back": "docs", "docs/up": "."}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    with pytest.warns(UserWarning, match="up: it links to a folder above"):
        assert document_files(docs) == [docs / "linked/b.md", docs / "own/a.md"]
        assert Retriever.from_path(docs).search("ferries")
