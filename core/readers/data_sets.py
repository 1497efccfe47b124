"""Parquet files, and data sets in a folder or on the Hub."""

from pathlib import Path

from clipglot.core.errors import InputError, some
from clipglot.core.readers.cells import Records


def parquet_records(path: Path) -> Records:
    import pyarrow.parquet

    batches = pyarrow.parquet.ParquetFile(path).iter_batches(8192)
    return enumerate((record for batch in batches for record in batch.to_pylist()), 1)


def data_set_records(name: str, config: str | None = None, split: str | None = None) -> Records:
    import datasets

    builder = datasets.load_dataset_builder(name, config or None)
    options = {}
    if builder.name == "csv":  # its loader would turn the id 007 into 7, and the caption "null" into nothing
        columns = next(iter(next(iter(builder.as_streaming_dataset().values()))))
        strings = datasets.Features({column: datasets.Value("string") for column in columns})
        options = {"features": strings, "keep_default_na": False}
    loaded = datasets.load_dataset(name, config or None, split=split, **options)
    if isinstance(loaded, dict):
        if len(loaded) > 1:
            raise InputError(f"{name} has the splits {some(loaded)}. Choose one: {name}:{config or ''}:SPLIT")
        (loaded,) = loaded.values()
    media = (datasets.Video, datasets.Image, datasets.Audio)  # decoding these needs other libraries
    unread = [column for column, kind in loaded.features.items() if isinstance(kind, media)]
    return enumerate(loaded.remove_columns(unread), 1)
