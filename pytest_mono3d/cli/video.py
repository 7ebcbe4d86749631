"""`mono3d frames`."""

from argparse import Namespace
from pathlib import Path

from ..errors import ConfigError, InputError, needs_extra
from ..store.atomic import staged
from ..wording import counted, printable
from .progress_bar import progress

with needs_extra("video"):
    import av
    import PIL.Image  # noqa: F401 (PyAV needs it to give images)


def run_frames(arguments: Namespace) -> None:
    video = Path(arguments.video)
    folder = Path(arguments.output) if arguments.output else video.parent / "images"
    options = {"format": "JPEG", "quality": 95} if arguments.format == "jpg" else {"format": "PNG"}
    try:
        # Given an open file, FFmpeg cannot take the name for a URL.
        with video.open("rb") as file, av.open(file, "r") as container, staged() as staging:
            if not container.streams.video:
                raise InputError(f"{printable(video)}: holds no video")
            stream = container.streams.video[0]
            with progress("frames", stream.frames or None) as advance:
                for number, frame in enumerate(container.decode(stream)):
                    path = folder / f"{number:06d}.{arguments.format}"
                    if number % arguments.every == 0:
                        if path.exists() and not arguments.force:
                            raise ConfigError(f"{printable(path)} exists; --force replaces it")
                        with staging.open(path) as image:
                            upright = frame.to_image().rotate(frame.rotation, expand=True)
                            upright.save(image, **options)
                    advance(1)
    except av.FFmpegError as error:
        raise InputError(f"{printable(video)}: cannot be decoded: {error.strerror}") from error
    print(f"{counted(len(staging.pending), 'image')} written to {printable(folder)}")
