"""Writing test recordings in formats that libsndfile cannot."""

import av
import numpy as np


def encode(path, samples, rate, codec, *, video=False):
    """Write [channels, frames] float samples with FFmpeg; `video` puts a picture track before the sound."""
    layout = "mono" if len(samples) == 1 else "stereo"
    with av.open(str(path), "w") as container:
        picture = container.add_stream("mpeg4", rate=1, width=16, height=16) if video else None
        sound = container.add_stream(codec, rate=rate, layout=layout)
        sound.bit_rate = 96_000
        if picture:
            container.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
            container.mux(picture.encode())
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples, np.float32), format="fltp", layout=layout)
        frame.rate, frame.pts = rate, 0
        container.mux(sound.encode(frame))
        container.mux(sound.encode())
    return path
