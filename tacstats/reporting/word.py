"""Restyling Pandoc's Word file, whose default type is too large for tables of results."""

import re
import zipfile
from pathlib import Path

_RULE = '<w:{} w:val="single" w:sz="6" w:space="0" w:color="444444"/>'
_FONT = '<w:rFonts w:ascii="Times New Roman" w:hAnsi="Times New Roman"/>'
_SIZES = {"24": "20", "56": "36"}  # Half-points: the text and the title.
_SPACED = (
    '<w:style w:type="paragraph" w:customStyle="1" w:styleId="{0}"><w:name w:val="{1}"/>'
    '<w:basedOn w:val="Caption"/><w:pPr><w:keepNext/><w:spacing w:before="300"/></w:pPr></w:style>'
)
_STYLES = {
    "TableCaption": _SPACED.format("TableCaption", "Table Caption"),
    "CaptionedFigure": _SPACED.format("CaptionedFigure", "Captioned Figure"),
    "Compact": '<w:style w:type="paragraph" w:customStyle="1" w:styleId="Compact">'
    '<w:name w:val="Compact"/><w:basedOn w:val="BodyText"/><w:qFormat/>'
    '<w:pPr><w:spacing w:before="24" w:after="24"/></w:pPr>'
    '<w:rPr><w:sz w:val="16"/><w:szCs w:val="16"/></w:rPr></w:style>',
    "Table": '<w:style w:type="table" w:default="1" w:styleId="Table"><w:name w:val="Table"/>'
    f"<w:qFormat/><w:tblPr><w:tblBorders>{_RULE.format('top')}{_RULE.format('bottom')}"
    '</w:tblBorders><w:tblCellMar><w:left w:w="50" w:type="dxa"/><w:right w:w="50" w:type="dxa"/>'
    '</w:tblCellMar></w:tblPr><w:tblStylePr w:type="firstRow"><w:rPr><w:b/></w:rPr><w:tcPr>'
    f'<w:tcBorders>{_RULE.format("bottom")}</w:tcBorders><w:vAlign w:val="bottom"/></w:tcPr>'
    "</w:tblStylePr></w:style>",
}
_A4 = (
    '<w:pgSz w:w="11906" w:h="16838"/><w:pgMar w:top="1250" w:right="1250" w:bottom="1250" '
    'w:left="1250" w:header="720" w:footer="720" w:gutter="0"/></w:sectPr>'
)


def restyle(path: Path) -> None:
    """Give a report an A4 page, 10-point text and small, ruled tables whose rows stay whole."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    styles, body = (parts[f"word/{name}.xml"].decode() for name in ("styles", "document"))
    for name, style in _STYLES.items():
        styles = re.sub(rf'(?s)<w:style [^>]*w:styleId="{name}".*?</w:style>', style, styles)
    styles = re.sub(r'(<w:sz(?:Cs)? w:val=")(\d+)', lambda m: m[1] + _SIZES.get(m[2], m[2]), styles)
    styles = re.sub(r"<w:rFonts [^>]*Theme[^>]*>", _FONT, styles)
    # Pandoc gives lists the style of table cells.
    body = re.sub(r'"Compact"(\s*/>\s*<w:numPr>)', r'"BodyText"\1', body)
    body = re.sub(r"<w:tr>(?!\s*<w:trPr>)", "<w:tr><w:trPr><w:cantSplit/></w:trPr>", body)
    if "<w:pgSz" not in body:
        body = body.replace("</w:sectPr>", _A4)
    parts |= {"word/styles.xml": styles.encode(), "word/document.xml": body.encode()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
