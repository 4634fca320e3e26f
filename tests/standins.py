"""Stand-in weights and features, with which a network is checked against its authors' outputs."""

import json
import runpy

import numpy as np

from samevoice.models.model import ARCHITECTURES, Model

FRONT_ENDS = {
    "campplus": "3d-speaker",
    "resnet34": "wespeaker",
    "eres2netv2": "3d-speaker",
    "ecapa-teacher": "log-mel",
    "ecapa-student": "log-mel",
}


class Reference:
    """One architecture's checkpoint tensors, and (features, unit embedding) pairs."""

    def __init__(self, shared, name):
        standin = runpy.run_path(str(shared / "reference" / "standin.py"))
        facts = json.loads((shared / "reference" / f"{name}.json").read_text())
        self.checkpoint = {key: standin["tensor"](key, shape) for key, shape in facts["tensors"].items()}
        self.cases = [
            (standin["features"](int(frames)), np.array(embedding, np.float32))
            for frames, embedding in facts["unit_embedding_by_frames"].items()
        ]
        tensors = {key: value for key, value in self.checkpoint.items() if value.dtype == np.float32}
        self.model = Model(name, ARCHITECTURES[name], FRONT_ENDS[name], tensors)
