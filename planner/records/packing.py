"""Arrays as text, exact to the bit, for the records that are stored as JSON."""

import zlib
from base64 import b64decode, b64encode
from io import BytesIO
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def packed(array: NDArray[Any]) -> str:
    """With its shape and type."""
    buffer = BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return b64encode(zlib.compress(buffer.getvalue(), 1)).decode()


def unpacked(text: str) -> NDArray[Any]:
    array: NDArray[Any] = np.load(BytesIO(zlib.decompress(b64decode(text))), allow_pickle=False)
    return array


Packed = Annotated[NDArray[Any], PlainValidator(unpacked), PlainSerializer(packed, return_type=str)]
"""A field that holds an array."""
