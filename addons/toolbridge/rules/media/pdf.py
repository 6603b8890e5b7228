"""A PDF's text. This is slow, and the file may be hostile, so it is called only in a worker."""

from typing import NamedTuple

from toolbridge.rules.media.content import Content


class Extract(NamedTuple):
    """The text of a file, or the reason why there is none."""

    text: str = ""
    problem: str | None = None  # a clause, such as "it is encrypted"


def pdf_text(data: bytes, most: int) -> Extract:
    """The first `most` characters of a PDF, with a heading for each page."""
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(data) as document:
            pages: list[str] = []
            length = 0
            for number, page in enumerate(document, 1):
                text = page.get_textpage().get_text_bounded().replace("\r\n", "\n").strip()
                page.close()
                if text:
                    pages.append(f"[Page {number} of {len(document)}]\n{text}")
                    length += len(pages[-1])
                if length >= most:
                    break
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        return Extract(problem="it is encrypted" if is_locked else "it is damaged")
    if not pages:
        return Extract(problem="it holds no text, and may be a scan")
    return Extract("\n\n".join(pages)[:most])


def attached_pdf_text(url: str, most: int) -> Extract:
    """The same for a PDF in a data: URL."""
    content = Content(url)
    return pdf_text(content.read(content.size), most)
