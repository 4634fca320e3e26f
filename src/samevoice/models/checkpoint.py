"""PyTorch checkpoints read as memory-mapped NumPy arrays, without torch and without running any code."""

import io
import math
import mmap
import pickle
import pickletools
import struct
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samevoice.support.errors import ModelError

MAX_PICKLE_BYTES = 16 << 20
MAX_PICKLE_STEPS = 1_000_000
MAX_TUPLE_ITEMS = 2_000

_STORAGES = {
    "DoubleStorage": "<f8",
    "FloatStorage": "<f4",
    "HalfStorage": "<f2",
    "BFloat16Storage": "<u2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ShortStorage": "<i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}
# Notes that trainers save beside the weights. They are read as placeholders; nothing of theirs is imported.
_NOTES = (
    "_codecs.encode",
    "argparse.Namespace",
    "numpy._core.multiarray.",
    "numpy.core.multiarray.",
    "numpy.dtype",
    "numpy.ndarray",
    "pathlib.",
    "pyannote.audio.core.task.",
    "torch.Size",
    "torch.device",
    "torch.torch_version.TorchVersion",
)


class _Note:
    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


@dataclass(frozen=True, eq=False)
class _Tensor:
    storage: tuple[str, str]  # its key and its kind
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, storage_kinds: dict[str, str]) -> None:
        super().__init__(stream)
        self.storage_kinds = storage_kinds

    def find_class(self, module: str, name: str) -> Any:
        # Callables are made afresh, since a pickle can set attributes on whatever it is handed.
        dotted = f"{module}.{name}"
        if dotted == "collections.OrderedDict":
            return type("Mapping", (_Note, dict), {})
        if dotted == "torch._utils._rebuild_tensor_v2":
            return lambda storage, offset, shape, strides, *_: _Tensor(storage, offset, shape, strides)
        if dotted == "torch._utils._rebuild_parameter":
            return lambda tensor, *_: tensor
        if module == "torch" and name in _STORAGES:
            return name
        if dotted.startswith(_NOTES):
            return type("Note", (_Note,), {})
        raise pickle.UnpicklingError(f"it asks to run {dotted[:80]}, and only tensors are ever loaded")

    def persistent_load(self, saved: Any) -> tuple[str, str]:
        _, kind, key, *_ = saved
        if not isinstance(key, str) or not isinstance(kind, str) or kind not in _STORAGES:
            raise pickle.UnpicklingError("a tensor's storage is not described")
        return key, self.storage_kinds.setdefault(key, kind)


def read_checkpoint(path: Path, sections: tuple[str, ...] = ()) -> dict[str, NDArray[Any]]:
    """The tensors under the first of `sections` that the file has, or else those at its top level."""
    try:
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        saved, storage_bytes = _open_archive(path, content) if content[:2] == b"PK" else _open_stream(content)
        state = next((saved[section] for section in sections if section in saved), saved)
        tensors = {name: tensor for name, tensor in state.items() if isinstance(tensor, _Tensor)}
        if not all(isinstance(name, str) for name in tensors):
            raise ValueError("its tensors have no names")
        arrays = {name: _view(name, tensor, storage_bytes(tensor.storage[0])) for name, tensor in tensors.items()}
        if sum(array.nbytes for array in arrays.values()) > 4 * len(content):
            raise ValueError("its tensors claim more values than the file holds")
    except Exception as error:  # a damaged pickle can raise anything
        raise ModelError(f"{path} is not a usable PyTorch checkpoint: {error}.") from error
    return {name: _widen_bfloat16(array) if array.dtype == np.uint16 else array for name, array in arrays.items()}


def _unpickle(stream: io.BytesIO, storage_kinds: dict[str, str]) -> Any:
    """The stream's next pickle, after a dry run that stops absurd lengths before anything is allocated."""
    start = stream.tell()
    _dry_run(stream)
    stream.seek(start)
    return _Unpickler(stream, storage_kinds).load()


def _dry_run(stream: io.BytesIO) -> None:
    """Follow the pickle's stack, keeping only each item's size: hashing a deeply nested tuple hangs or crashes."""
    sizes: list[int] = []  # 0 is a mark
    memo: dict[object, int] = {}
    for step, (opcode, argument, _) in enumerate(pickletools.genops(stream)):
        if opcode.name.endswith(("PUT", "MEMOIZE")):
            memo[len(memo) if argument is None else argument] = sizes[-1]
            absurd = int(argument or 0) > step
        elif opcode.name.endswith("GET") or opcode.name == "DUP":
            sizes.append(sizes[-1] if argument is None else memo[argument])
            absurd = False
        else:
            taken, operands = 0, opcode.stack_before
            if pickletools.markobject in operands:
                while size := sizes.pop():
                    taken += size
                operands = operands[: operands.index(pickletools.markobject)]
            taken += sum(sizes.pop() for _ in operands)
            size = 1 + taken if "TUPLE" in opcode.name else int(opcode.name != "MARK")
            sizes += [size] * len(opcode.stack_after)
            absurd = size > MAX_TUPLE_ITEMS
        if absurd or step > MAX_PICKLE_STEPS:
            raise ValueError("its structure is absurdly large")


def _open_archive(path: Path, content: mmap.mmap) -> tuple[Any, Callable[[str], memoryview]]:
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.partition("/")[2]: member for member in archive.infolist()}

    def stored(name: str) -> memoryview:
        member = members[name]
        if member.compress_type != zipfile.ZIP_STORED:
            raise ValueError("it is compressed, which torch.save never does")
        name_bytes, extra_bytes = struct.unpack_from("<HH", content, member.header_offset + 26)
        start = member.header_offset + 30 + name_bytes + extra_bytes
        return memoryview(content)[start : start + member.file_size]

    return _unpickle(io.BytesIO(stored("data.pkl")[:MAX_PICKLE_BYTES]), {}), lambda key: stored(f"data/{key}")


def _open_stream(content: mmap.mmap) -> tuple[Any, Callable[[str], memoryview]]:
    """The format before PyTorch 1.6: three headers, the object, its storages' keys, and then each with its length."""
    stream = io.BytesIO(content[:MAX_PICKLE_BYTES])
    kinds: dict[str, str] = {}
    *_, saved, keys = (_unpickle(stream, kinds) for _ in range(5))
    storages, position = {}, stream.tell()
    for key in keys:
        size = struct.unpack_from("<Q", content, position)[0] * np.dtype(_STORAGES[kinds[key]]).itemsize
        storages[key] = memoryview(content)[position + 8 : position + 8 + size]
        position += 8 + size
    return saved, storages.__getitem__


def _view(name: str, tensor: _Tensor, storage: memoryview) -> NDArray[Any]:
    dtype = np.dtype(_STORAGES[tensor.storage[1]])
    numbers = (tensor.offset, *tensor.shape, *tensor.strides)
    if len(numbers) > 17 or not all(isinstance(number, int) and 0 <= number < 1 << 40 for number in numbers):
        raise ValueError(f"tensor {name} has an absurd shape")
    last = tensor.offset + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.strides, strict=True))
    if max(math.prod(tensor.shape), last + 1) * dtype.itemsize > len(storage):
        raise ValueError(f"tensor {name} claims more values than the file holds")
    strides = [stride * dtype.itemsize for stride in tensor.strides]
    return np.ndarray(tensor.shape, dtype, storage, tensor.offset * dtype.itemsize, strides)


def _widen_bfloat16(halves: NDArray[Any]) -> NDArray[np.float32]:
    return np.asarray(halves.astype(np.uint32) << 16).view(np.float32)
