"""Bytes to lines of text, without what terminals and web pages add. A byte order mark may select UTF-16."""

import html
import re
from collections.abc import Iterator
from typing import Final

import webencodings

from viewer.ingest.encodings.json_text import is_json
from viewer.ingest.sources.stream import Stream
from viewer.model.recording import DataLoss

_CONTROL_BYTES: Final = bytes({*range(32)} - {*b"\t\n\r\f\b\x1b"})
_LONGEST_CHARACTER: Final = 4  # bytes
_SIGNS_OF_NOISE: Final = ("\x1b", "[0m", "\0", "\ufeff", "\xa0")
# Colours also arrive with their escape character spelt out, or lost.
_COLOUR: Final = re.compile(r"(?:\x1b|\^\[|␛|\ufffd)\[[0-9;?]{0,40}[A-Za-z]|\x1b\(B")
_BARE_COLOUR: Final = re.compile(r"\[\d{1,2}(?:;\d{1,3}){0,4}m")
# A chat or a tracker takes `kilns.example.org` for a host, and makes a link of it.
_LINKS: Final = (
    (b"|", re.compile(rb"<(?:https?://|mailto:)([^\s|<>]{1,300})\|\1>")),  # Slack
    (b"](", re.compile(rb"\[([\w.@/-]{1,300})\]\((?:https?://|mailto:)\1/?\)")),  # Markdown
)
_CURLY_QUOTED_FIELD: Final = re.compile(r"(?:\{ ?|\w=)[“”]")


def as_utf8(stream: Stream) -> Stream:
    """The same text in UTF-8 with LF line ends. Bytes that cannot be decoded, and curly quotes, leave a warning."""
    text, encoding = webencodings.decode(stream.head(), webencodings.UTF8)
    stream.pieces = _checked(stream.pieces, stream, text, encoding is webencodings.UTF8)
    if encoding is not webencodings.UTF8:
        texts, _ = webencodings.iter_decode(stream.pieces, encoding)
        stream = stream.converted("UTF-16", map(str.encode, texts))
    if text.count("\r") > 1 and "\n" not in text.rstrip():
        return stream.converted("CR line ends", (piece.replace(b"\r", b"\n") for piece in stream.pieces))
    return stream


def is_utf8(data: bytes) -> bool:
    return data.isascii() or data.decode(errors="replace").encode() == data


def is_binary(head: bytes) -> bool:
    # A log that was truncated in place begins with a run of zeros.
    text = re.sub(rb"\0{64,}", b"", head) if b"\0" in head else head
    return len(text) - len(text.translate(None, _CONTROL_BYTES)) > max(2, len(text) // 25)


def without_markup(data: bytes) -> bytes:
    """Without the links and no-break spaces that a web page adds."""
    if b"\xa0" in data:
        data = data.replace(b"\xc2\xa0", b" ")
    for sign, link in _LINKS:
        if sign in data:
            data = link.sub(rb"\1", data)
    return data


def clean_lines(data: bytes) -> list[str]:
    """As `lines_of`. A byte that is not UTF-8 becomes U+FFFD."""
    return lines_of(data.decode(errors="replace"))


def lines_of(text: str) -> list[str]:
    """Lines without colours, byte order marks, no-break spaces and carriage returns.

    A valid JSON object that ends a line stays as it is, since what its strings hold is what the program logged.
    """
    lines = text.removesuffix("\n").split("\n")
    if any(sign in text for sign in _SIGNS_OF_NOISE):
        starts, objects = zip(*map(_split_before_object, lines), strict=True)
        lines = list(map("".join, zip(_without_noise("\n".join(starts)).split("\n"), objects, strict=True)))
    if "&" in text and "&quot;" in text:
        lines = [_unescaped(line) if "&quot;" in line and '"' not in line else line for line in lines]
    return [line.rstrip("\r") for line in lines] if "\r" in text else lines


def _split_before_object(line: str) -> tuple[str, str]:
    """What precedes a valid JSON object that ends the line, and that object; or the line, and nothing."""
    start = line.find("{")
    return (line[:start], line[start:]) if start >= 0 and is_json(line[start:]) else (line, "")


def _without_noise(text: str) -> str:
    text = text.replace("\0", "").replace("\ufeff", "").replace("\xa0", " ")
    if "\x1b" in text or "[0m" in text:
        text = _COLOUR.sub("", text)
    return _BARE_COLOUR.sub("", text) if "[0m" in text else text


def _unescaped(line: str) -> str:
    return html.unescape(line).replace("\xa0", " ")


def _checked(pieces: Iterator[bytes], stream: Stream, head: str, in_utf8: bool) -> Iterator[bytes]:
    """The same pieces. The warnings come at their end, after any about damage, which would be the cause."""
    decoder = webencodings.IncrementalDecoder(webencodings.UTF8, errors="strict")
    try:
        for piece in pieces:
            is_ascii = in_utf8 and piece.isascii()  # now, while it is in the processor's cache
            yield piece
            # Of ASCII, only the start can be amiss, after a character that the piece before has left unfinished.
            decoder.decode(piece[:_LONGEST_CHARACTER] if is_ascii else piece)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        yield from pieces
        stream.warnings.append(
            f"{stream.name} has bytes that are not {error.encoding.upper()}, the first being "
            f"0x{error.object[error.start]:02X}. They are read as \ufffd; save the file as UTF-8 to keep them."
        )
    if any('"' not in line and _CURLY_QUOTED_FIELD.search(line) for line in head.split("\n")):
        cause = f"{stream.name} has curly quotes where a log has straight ones, as after a word processor"
        stream.warnings.append(DataLoss(f'{cause}, so those fields cannot be read. Replace them with ".'))
