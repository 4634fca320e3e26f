"""All that the rest of the package knows of each family of networks. The records are in families.toml."""

import fnmatch
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from samevoice.support.arrays import Floats


class Network(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The arguments of `samevoice.nets.build`. `sizes` always has `dimensions`."""

    family: str
    sizes: dict[str, Any]


class Family(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    signature: str
    """A pattern for the name of a tensor that tells its checkpoints from those of the later families."""
    front_ends: tuple[str, ...]
    """Those that it is published with, from `samevoice.features`, where each holds its own framing. A new model gets
    the first. Where there are several, a checkpoint's tensors do not say which it has."""
    widths: dict[str, str] = {}
    """Sizes that are the first axis of a tensor."""
    depths: dict[str, list[str]] = {}
    """Sizes that list how many tensors match each of some patterns. Without a match, the size is left out."""
    architectures: dict[str, dict[str, Any]] = {}
    """The sizes that have a name, and whose weightless graphs ship in the package, so that they need no torch."""
    is_transformer: bool = False
    """A backbone of transformers: its sizes come from a config, it needs torch, and its int8 is of matrix products."""
    bears_int8: bool = True
    last_linear: str | None = None
    """The layer that a linear map of the vectors can be folded into."""
    last_norm: str | None = None
    """The BatchNorm after that layer."""
    first_kernel: str | None = None
    """A kernel over all of the bins, where the front end keeps a clip's level and training can make it ignore that."""
    block_width: str | None = None
    """The size that is the width of the inner blocks, where the network offers them for distillation."""

    def recognises(self, tensors: Mapping[str, Floats]) -> bool:
        return bool(fnmatch.filter(tensors, self.signature))

    def sizes_of(self, tensors: Mapping[str, Floats]) -> dict[str, Any]:
        widths = {size: len(tensors[name]) for size, name in self.widths.items()}
        depths = {size: [len(fnmatch.filter(tensors, each)) for each in names] for size, names in self.depths.items()}
        return widths | {size: counts for size, counts in depths.items() if any(counts)}


FAMILIES = msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=dict[str, Family])
ARCHITECTURES = {
    name: Network(family, sizes) for family in FAMILIES for name, sizes in FAMILIES[family].architectures.items()
}
