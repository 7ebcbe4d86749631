"""A video of ten grey frames. Frame n has the brightness 20 + 20 n."""

import av
import numpy as np


def write_video(path):
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", rate=10, width=64, height=48)
        for number in range(10):
            pixels = np.full((48, 64, 3), 20 + 20 * number, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
