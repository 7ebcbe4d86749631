import av
import numpy as np
import pytest
from PIL import Image


def write_video(path, degrees=0):
    """One frame of 64 x 48 px, white in its top left quarter."""
    pixels = np.zeros((48, 64, 3), np.uint8)
    pixels[:24, :32] = 255
    with av.open(path, "w") as container:
        container.metadata["title"] = "xxxx"
        stream = container.add_stream("mpeg4", rate=10, width=64, height=48)
        stream.set_display_rotation(degrees)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return pixels[..., 0]


@pytest.mark.parametrize("turns", [0, 1, 2, -1])
def test_frames_are_turned_as_a_player_shows_them(mono3d, tmp_path, turns):
    upright = np.rot90(write_video(tmp_path / "clip.mp4", 90 * turns), turns)
    mono3d("frames", "clip.mp4", "--format", "png")
    with Image.open("images/000000.png") as image:
        assert np.array_equal(np.asarray(image)[..., 0] > 127, upright > 127)


def test_a_title_in_gbk(mono3d, tmp_path):
    write_video(path := tmp_path / "clip.mp4")
    path.write_bytes(path.read_bytes().replace(b"xxxx", "前视".encode("gbk")))
    assert "1 image written" in mono3d("frames", path).out
