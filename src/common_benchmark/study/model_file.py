"""A portable model as one file: a zip archive of JSON and plain arrays."""

import io
import zipfile
from contextlib import suppress
from pathlib import Path

from ..cohort.plan import Plan
from ..core.problems import InvalidInput, Problem, stop_on
from ..models import catalog  # noqa: F401  (it brings in every class that a file may name)
from ..models.base import Fitted
from ..protocol.excerpt import protocol_of
from ..running.codec import CONTENTS, Decoder, Encoder
from ..sources.database import Database
from ..sources.layout import Layouts
from .portable import PortableModel

KIND, MODEL_FORMAT = "benchmark model", 1
MOST_UNPACKED = 4 << 30
SAVE_AGAIN = "copy it again in full, or write it again with `benchmark save`"


def model_bytes(model: PortableModel) -> bytes:
    """Raises Unstorable for a model with a user's code in it."""
    encoder, file = Encoder(for_saving=True), io.BytesIO()
    contents = {
        "kind": KIND,
        "format": MODEL_FORMAT,
        "origin": model.origin,
        "reading": model.excerpt,
        "layouts": encoder.encode(model.layouts),
        "outside": model.outside,
        "ranges": encoder.encode(model.ranges),
        "classes": model.classes,
        "model": encoder.encode(model.fitted),
    }
    encoder.write(file, contents, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def read_model(path: Path) -> PortableModel:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InvalidInput(
            Problem(f"cannot read the model: {error.strerror}", "check the path", str(path))
        ) from None
    with file:
        if file.read(2) != b"PK":
            raise InvalidInput(
                Problem("this is not a model file", "give one that `benchmark save` wrote", str(path))
            )
        try:
            with zipfile.ZipFile(file) as archive:
                return _decoded(archive, path)
        except InvalidInput:
            raise
        except Exception:
            raise damaged(path) from None


def damaged(path: Path) -> InvalidInput:
    return InvalidInput(Problem("the model file is cut short or damaged", SAVE_AGAIN, str(path)))


def _decoded(archive: zipfile.ZipFile, path: Path) -> PortableModel:
    if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED:
        raise InvalidInput(Problem("the model is over 4 GB when unpacked", "save a smaller one", str(path)))
    decoder = Decoder(archive)
    contents, decode = decoder.contents, decoder.decode
    if contents["kind"] != KIND:
        raise ValueError("it is not a model")
    if contents["format"] > MODEL_FORMAT:
        cause = (
            f"a later release wrote this model, in format {contents['format']}; this one reads {MODEL_FORMAT}"
        )
        raise InvalidInput(Problem(cause, "upgrade benchmark", str(path)))
    model = PortableModel(
        {
            key: contents["origin"][key]
            for key in ("study", "candidate", "settings", "fingerprint", "records", "libraries")
        },
        contents["reading"],
        decode(contents["layouts"]),
        tuple(map(str, contents["outside"])),
        decode(contents["ranges"]),
        tuple(map(str, contents["classes"])),
        decode(contents["model"]),
    )
    if not (isinstance(model.fitted, Fitted) and isinstance(model.layouts, Layouts)):
        raise ValueError("it holds no fitted model")
    with Database() as database:
        stop_on(Plan(protocol_of(model.excerpt, path), database).problems)
    return model


def is_model_file(path: Path) -> bool:
    """By its first member, which even a damaged one has."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(64)
        return not start or (start.startswith(b"PK") and CONTENTS.encode() in start)
    return False
