import sys

import docx
import pytest
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from office import edited, pdf, saved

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


@pytest.mark.parametrize(
    "ruby",
    [
        "<ruby>切<rt>きっ</rt>符<rt>ぷ</rt></ruby>",
        "<ruby>切符<rp>(<rt><b>きっ</b>ぷ<rp>)</ruby>",
        "<ruby><rb>切<rt>きっ<rb>符<rt>ぷ</ruby>",
    ],
)
def test_a_ruby_reading_does_not_split_its_word(file, ruby):
    assert read(file("a.html", f"<p>{ruby}は窓口で。")) == [("d", "a", "切符は窓口で。")]


RUN = "<w:r><w:t>{}</w:t></w:r>".format
BOX = f"<w:txbxContent><w:p>{RUN('切符')}</w:p></w:txbxContent>"


@pytest.mark.parametrize(
    "paragraph",
    [
        f'<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing>{BOX}</w:drawing></mc:Choice>'
        f"<mc:Fallback><w:pict>{BOX}</w:pict></mc:Fallback></mc:AlternateContent></w:r>",
        f"<w:r><w:ruby><w:rt>{RUN('きっぷ')}</w:rt><w:rubyBase>{RUN('切符')}</w:rubyBase></w:ruby></w:r>",
        f"<w:moveFrom>{RUN('切符')}</w:moveFrom><w:moveTo>{RUN('切符')}</w:moveTo>",
    ],
    ids=["text box", "ruby", "moved"],
)
def test_what_word_stores_twice_is_read_once(file, paragraph):
    body = f"<w:body><w:p>{paragraph}</w:p>".encode()
    content = edited(saved(docx.Document().save), "word/document.xml", b"<w:body>", body)
    assert read(file("a.docx", content)) == [("d", "a", "切符")]


def test_only_real_markdown_headings_start_a_section(file):
    top, code = "---\nby: Ann\n---", "````\n```\n# a comment\n````"
    path = file("a.md", f"{top}\n# Ferries #\n{code}\n## C#\nText")
    assert read(path) == [("d", "a", top), ("d", "Ferries", code), ("d", "Ferries / C#", "Text")]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("cancellation", "Free can\xadcel\xad\nla\u200btion until noon."),
        ("can\xadcellation", "Free cancellation until noon."),
        ("西門", "\u2ec4\u2fa8に集合。"),
        ("葛飾", "葛\U000e0100飾に集合。"),
    ],
)
def test_words_are_found_as_they_look(file, tmp_path, query, text):
    file("a.txt", text)
    file("b.txt", "Dogs travel free. 門の西。飾る葛。")
    assert Retriever.from_path(tmp_path).search(query)[0].id == "a.txt"
