"""The published models that have a name, and where their makers keep them."""

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import quote, urlencode

import msgspec

from samevoice.support.storage import cache_folder

DEFAULT_MODEL = "campplus"


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    summary: str
    licence: str
    hub: Literal["huggingface", "modelscope"]
    repository: str
    revision: str
    file: str
    sha256: str | None = None
    front_end: str | None = None  # None for a model that makes no speaker vectors
    companions: tuple[str, ...] = ()  # files that are read with it, such as a config
    norm_first: bool = False  # WavLM's head: BatchNorm before ReLU, which its tensors cannot show

    @property
    def parts(self) -> list["Entry"]:
        """An entry for each file that has to be fetched."""
        return [*(msgspec.structs.replace(self, file=file, sha256=None) for file in self.companions), self]

    @property
    def url(self) -> str:
        if self.hub == "huggingface":
            endpoint = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
            return f"{endpoint.rstrip('/')}/{self.repository}/resolve/{self.revision}/{quote(self.file)}"
        domain = os.environ.get("MODELSCOPE_DOMAIN") or "www.modelscope.cn"
        endpoint = os.environ.get("MODELSCOPE_ENDPOINT") or f"https://{domain}"
        query = urlencode({"Revision": self.revision, "FilePath": self.file})
        return f"{endpoint.rstrip('/')}/api/v1/models/{self.repository}/repo?{query}"

    @property
    def shown_url(self) -> str:
        """The URL without the password that a mirror's may hold."""
        return re.sub("//[^/]*@", "//", self.url, count=1)

    @property
    def path(self) -> Path:
        """Where the file is once it has been fetched."""
        return cache_folder() / "models" / self.repository / self.revision / self.file


class Ensemble(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    summary: str
    members: tuple[str, ...]


CATALOG = msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=dict[str, Entry])
ENSEMBLES = msgspec.toml.decode(Path(__file__).with_name("ensembles.toml").read_bytes(), type=dict[str, Ensemble])


def members(name: str) -> tuple[str, ...]:
    """The models of the ensemble with this name, or else the name alone."""
    return ENSEMBLES[name].members if name in ENSEMBLES else (name,)
