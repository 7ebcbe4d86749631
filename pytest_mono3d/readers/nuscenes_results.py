"""nuScenes' results file. One quick pass finds the samples, and each is parsed when it is needed."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, NamedTuple

import msgspec
import numpy as np

from ..data.boxes import Array
from ..errors import MAX_FAULTS, InputError
from ..wording import listing, printable, type_problem
from .faults import MAX_METRES
from .files import fault_in
from .nuscenes_rows import BOX_FIELDS, Placed, failing_rows, number_columns, opened, require_boxes
from .nuscenes_terms import ATTRIBUTES, CLASSES, MAX_BOXES_IN_A_SAMPLE

if TYPE_CHECKING:
    ClassName = str
    AttributeName = str
else:
    ClassName, AttributeName = Literal[CLASSES], Literal[ATTRIBUTES]

_READ_BYTES = 1 << 20
#: For one sample's text, and for all the text that lies outside the samples' lists.
_MAX_TEXT_BYTES = 16 << 20
# With the first key's quote, which text inside a string would have to escape.
_LIST_START, _LIST_END = re.compile(rb'\[\s*\{\s*"'), re.compile(rb"\}\s*\]")
_SHAPE = 'expected {"meta": {...}, "results": {sample token: [box, ...]}}'
#: Python writes these words, which JSON does not have. Each is read through a number.
_STAND_INS = {"NaN": 1.25e308, "Infinity": 1.5e308}
_NUMBER_FIELDS = BOX_FIELDS | {"velocity": 2, "detection_score": 1, "num_pts": 1}
_NAME_FIELDS = {
    "detection_name": {name: index for index, name in enumerate(CLASSES)},
    "attribute_name": {name: index for index, name in enumerate(ATTRIBUTES)},
}


class _Box(Placed, gc=False):
    velocity: tuple[float, float]
    detection_name: ClassName
    detection_score: float
    attribute_name: AttributeName
    num_pts: float = -1.0


_DECODER = msgspec.json.Decoder(list[_Box])


class Span(NamedTuple):
    """Where a sample's list of boxes lies in the file, in bytes. An empty list has no length."""

    start: int
    length: int


def index_results(path: str) -> dict[str, Span]:
    """The samples by token, in the file's order."""
    with opened(path) as file:
        outline, spans = _outline(file, path)

    def unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            repeated = Counter(key for key, _ in pairs) - Counter(list(mapping))
            raise fault_in(path, 0, f"these keys stand twice: {listing(repeated)}")
        return mapping

    try:
        document = json.loads(outline.decode(), object_pairs_hook=unrepeated)
    except json.JSONDecodeError as error:
        near = error.doc[max(error.pos - 60, 0) : error.pos + 20]
        raise fault_in(path, 0, f"not valid JSON ({error.msg}) near {near!r}") from error
    except UnicodeDecodeError as error:
        raise fault_in(path, 0, "not UTF-8; save the file as UTF-8") from error
    except (RecursionError, ValueError) as error:
        raise fault_in(path, 0, _SHAPE) from error
    for key in ("results", "meta"):
        if not isinstance(document, dict) or not isinstance(document.get(key), dict):
            raise fault_in(path, 0, f"there is no {key!r} with keys and values; {_SHAPE}")
    samples = {}
    for token, boxes in document["results"].items():
        if boxes != [] and not (isinstance(boxes, str) and boxes in spans):
            raise _fault(path, token, "", "expected a list of boxes")
        samples[token] = spans[boxes] if boxes else Span(0, 0)
    return samples


def _outline(file: BinaryIO, path: str) -> tuple[bytearray, dict[str, Span]]:
    """The file's text with each list of objects replaced by a name, and the span of each name."""
    outline, spans = bytearray(), dict[str, Span]()
    text = file.read(_READ_BYTES).removeprefix(codecs.BOM_UTF8)
    while True:
        done, offset = 0, file.tell() - len(text)
        while (first := _LIST_START.search(text, done)) and (
            last := _LIST_END.search(text, first.end())
        ):
            name = f"list at byte {offset + first.start()}"
            spans[name] = Span(offset + first.start(), last.end() - first.start())
            outline += text[done : first.start()] + f'"{name}"'.encode()
            done = last.end()
        if len(outline) > _MAX_TEXT_BYTES or len(text) - done > _MAX_TEXT_BYTES:
            problem = (
                f"over the limit of {_MAX_TEXT_BYTES >> 20} MB for a sample, or for all other text"
            )
            raise fault_in(path, 0, f"{problem}; {_SHAPE}")
        if not (more := file.read(_READ_BYTES)):
            return outline + text[done:], spans
        text = text[done:] + more


def read_samples(path: str, samples: Sequence[tuple[str, Span]]) -> tuple[dict[str, Array], Array]:
    """The boxes' columns by field, with names as indices, and each sample's number of boxes."""
    pieces = []
    with opened(path) as file:
        for token, span in samples:
            file.seek(span.start)
            pieces.append(_columns(_boxes(file.read(span.length) or b"[]", path, token)))
    counts = np.array([len(piece["size"]) for piece in pieces], np.int64)
    pieces.append(_columns([]))
    columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    for name in _NUMBER_FIELDS:
        if np.abs(columns[name]).max(initial=0) > MAX_METRES:
            for word, number in _STAND_INS.items():
                columns[name][np.abs(columns[name]) == number] = float(word)
    _check(columns, [token for token, _ in samples], counts, path)
    return columns, counts


def _boxes(text: bytes, path: str, token: str) -> list[_Box]:
    for word, number in _STAND_INS.items():
        # A search for one byte is twenty times as fast, and most files have no capital letter.
        if word[0].encode() in text:
            text = re.sub(rb"%b(?=\s*[],}])" % word.encode(), repr(number).encode(), text)
    try:
        boxes = _DECODER.decode(text)
    except msgspec.ValidationError as error:
        problem, key = type_problem(error)
        index, _, field = key.removeprefix("[").partition("]")
        if names := _NAME_FIELDS.get(field := field.removeprefix(".")):
            problem = problem.replace("invalid enum value", "unknown name")
            problem += f"; expected one of: {listing(map(repr, names), len(names))}"
        raise _fault(path, token, _place(int(index or 0), field), problem) from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _fault(path, token, "", f"its list of boxes is not valid JSON ({error})") from error
    if len(boxes) > MAX_BOXES_IN_A_SAMPLE:
        problem = (
            f"{len(boxes):,} boxes are over nuScenes' limit of {MAX_BOXES_IN_A_SAMPLE} in a sample"
        )
        raise _fault(path, token, "", f"{problem}; keep those with the highest scores")
    if (tokens := [box.sample_token for box in boxes]).count(token) < len(tokens):
        stray = next(place for place, own in enumerate(tokens) if own != token)
        problem = f"expected the token that the box is listed under, got {tokens[stray]!r:.60}"
        raise _fault(path, token, _place(stray, "sample_token"), problem)
    return boxes


def _columns(boxes: list[_Box]) -> dict[str, Array]:
    return number_columns(boxes, _NUMBER_FIELDS) | {
        name: np.frombuffer(bytes(map(codes.__getitem__, map(attrgetter(name), boxes))), np.uint8)
        for name, codes in _NAME_FIELDS.items()
    }


def _check(columns: Mapping[str, Array], tokens: list[str], counts: Array, path: str) -> None:
    ends, faults = np.cumsum(counts), list[str]()

    def require(holds: Array, field: str, expected: str) -> None:
        for row in failing_rows(holds)[:MAX_FAULTS]:
            sample = int(np.searchsorted(ends, row, "right"))
            place = _place(row - ends[sample] + counts[sample], field)
            problem = f"expected {expected}, got {columns[field][row].tolist()}"
            faults.append(str(_fault(path, tokens[sample], place, problem)))
        if faults:
            raise InputError(*faults)

    require_boxes(columns, require)
    score = columns["detection_score"]
    require((score >= 0) & (score < np.inf), "detection_score", "a finite number that is 0 or more")
    require(~(np.abs(columns["velocity"]) > MAX_METRES), "velocity", "metres a second, or NaN")
    require(np.isfinite(columns["num_pts"]), "num_pts", "a number of points")


def _place(index: int, field: str) -> str:
    return f", box {index + 1}: {field}" if field else f", box {index + 1}"


def _fault(path: str, token: str, place: str, problem: str) -> InputError:
    return InputError(printable(f"{path}, sample {token:.60}{place}: {problem}"))
