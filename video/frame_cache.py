"""Decoded and cropped frames in LMDB, so that each video is decoded once and not once an epoch."""

from pathlib import Path

import lmdb
import numpy as np

from clipglot.core.errors import InputError
from clipglot.core.storage import FORMAT_VERSION, digest
from clipglot.video.pixels import cropped_frames
from clipglot.video.sampling import FrameSettings
from clipglot.video.sources import Source

_MOST_BYTES = 1 << 42  # address space only; the file grows as it fills


class FrameCache:
    def __init__(self, folder: Path, settings: FrameSettings) -> None:
        self.settings = settings
        self.path = (
            folder / f"frames-{settings.size}-{settings.sampling}-{settings.num_frames}-v{FORMAT_VERSION}"
        )
        self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
        try:
            self.database = lmdb.open(str(self.path), _MOST_BYTES, metasync=False, max_readers=1024)
        except lmdb.Error as error:
            raise self._fault(error) from error
        pages, page = self.database.info()["last_pgno"] + 1, self.database.stat()["psize"]
        if (self.path / "data.mdb").stat().st_size < pages * page:  # reading past its end would crash
            self.close()
            raise self._fault("it is cut short")

    def _fault(self, error: object) -> InputError:
        return InputError(f"Cannot write or read the frame cache {self.path}: {error}. It is safe to delete.")

    def frames(self, source: Source) -> np.ndarray:
        """uint8 (T, size, size, 3). A file that has changed is decoded again."""
        key, size = digest([str(source.path), source.fingerprint()]).encode(), self.settings.size
        try:
            with self.database.begin(buffers=True) as reader:
                if (stored := reader.get(key)) is not None:
                    return np.frombuffer(stored, np.uint8).reshape(-1, size, size, 3).copy()
            frames = cropped_frames(source.path, self.settings, source.start, source.end)
            with self.database.begin(write=True) as writer:
                writer.put(key, frames.tobytes())
        except lmdb.Error as error:
            raise self._fault(error) from error
        return frames

    def close(self) -> None:
        self.database.close()
