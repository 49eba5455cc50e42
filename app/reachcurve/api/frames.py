"""What the API and its side processes say to each other: a request's number, a kind and a value."""

import pickle
import struct
from enum import Enum, auto
from typing import Any

HEAD = struct.Struct("!I")  # the size of what follows


class Kind(Enum):
    START = auto()  # of a request, with its scope; under number 0, of the process
    RECEIVE = auto()  # asks for the client's next message, or brings it
    SEND = auto()  # brings a message for the client, or says that it was sent
    END = auto()


def pack(number: int, kind: Kind, value: object = None) -> bytes:
    data = pickle.dumps((number, kind, value))
    return HEAD.pack(len(data)) + data


def unpack(data: bytes) -> tuple[int, Kind, Any]:
    frame: tuple[int, Kind, Any] = pickle.loads(data)
    return frame
