"""Small workbooks, Word documents and PDF files, made in memory."""

import io
import zipfile

import openpyxl
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def workbook(formats=None, hidden=(), merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cell, shown in (formats or {}).items():
            sheet[cell].number_format = shown
        for cells in merged:
            sheet.merge_cells(cells)
    return saved(book.save)


def pdf(*pages, password=None):
    writer = PdfWriter()
    font = _names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica", Encoding="/WinAnsiEncoding")
    for text in pages:
        page = writer.add_blank_page(300, 300)
        page[NameObject("/Resources")] = _names(Font=_names(F=font))
        stream = DecodedStreamObject()
        lines = " T* ".join(f"({line}) Tj" for line in text.splitlines())
        stream.set_data(f"BT /F 12 Tf 14 TL 20 250 Td {lines} ET".encode("cp1252"))
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner")
    return saved(writer.write)


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def edited(archive, member, old, new):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as source, zipfile.ZipFile(buffer, "w") as target:
        assert old in source.read(member)
        for name in source.namelist():
            content = source.read(name)
            target.writestr(
                name, content.replace(old, new, 1) if name == member else content, zipfile.ZIP_DEFLATED
            )
    return buffer.getvalue()


def _names(**entries):
    return DictionaryObject(
        {NameObject(f"/{key}"): NameObject(v) if isinstance(v, str) else v for key, v in entries.items()}
    )
