"""A bundle for `tf.data`: its rows as a Dataset, and its tokenizer as a function to map."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.backends.tf_graph import in_graph, through_python
from workbench.errors import import_extra

if TYPE_CHECKING:
    from workbench.bundle.reading import Bundle

_MISSING = {pa.int64(): -1, pa.float64(): np.nan, pa.large_string(): "", pa.bool_(): False}


def dataset_of(read: Callable[[], Iterator[pa.RecordBatch]], schema: pa.Schema) -> Any:
    """Python hands over whole batches, which are cut into rows in the graph."""
    tf = import_extra("tensorflow", "tf", "A tf.data.Dataset")
    empty = _without_nulls(pa.RecordBatch.from_pylist([], schema), schema)
    lists = [name for name, column in empty.items() if pa.types.is_list(column.type)]

    def parts(columns: dict[str, pa.Array]) -> tuple[dict[str, Any], dict[str, Any]]:
        arrays = {
            name: (column.flatten() if name in lists else column).to_numpy(zero_copy_only=False)
            for name, column in columns.items()
        }
        return {n: (arrays.pop(n), columns[n].value_lengths().to_numpy()) for n in lists}, arrays

    def batches() -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        return (parts(_without_nulls(batch, schema)) for batch in read())

    def rows(ragged: dict[str, Any], columns: dict[str, Any]) -> Any:
        bounds = {
            name: tf.pad(tf.cumsum(lengths), [[1, 0]]) for name, (_, lengths) in ragged.items()
        }
        return tf.data.Dataset.range(tf.size(ragged[lists[0]][1], tf.int64)).map(
            lambda n: {
                **{name: ragged[name][0][ends[n] : ends[n + 1]] for name, ends in bounds.items()},
                **{name: column[n] for name, column in columns.items()},
            }
        )

    signature = tf.nest.map_structure(
        lambda array: tf.TensorSpec([None], array.dtype), parts(empty)
    )
    return tf.data.Dataset.from_generator(batches, output_signature=signature).flat_map(rows)


def _without_nulls(batch: pa.RecordBatch, schema: pa.Schema) -> dict[str, pa.Array]:
    """TensorFlow has no null. TFDS gives a missing label as -1."""
    columns = {}
    for field in schema:
        column = batch[field.name]
        if field.type == pa.list_(pa.null()):
            column = column.cast(pa.list_(pa.int64()))
        elif field.nullable and field.type == pa.bool_():
            column = column.cast(pa.int64())
        columns[field.name] = column.fill_null(_MISSING.get(column.type, []))
    return columns


def encoder_of(bundle: "Bundle", field: str | None) -> Callable[[Any], Any]:
    tf = import_extra("tensorflow", "tf", "A function for Dataset.map")
    preparation, facts = bundle.preparation(field), bundle.manifest.tokenizer
    only_framed = set(preparation.chosen()) <= {"prefix", "suffix"}
    content = (
        in_graph(bundle.tokenizer) if only_framed and not (facts.before or facts.after) else None
    )
    if content:
        return lambda texts: content(
            tf.strings.join([preparation.prefix, texts, preparation.suffix])
        )

    def encode(texts: list[str]) -> tuple[Any, Any]:
        rows = bundle.encode_batch(texts, field)
        return rows.values["ids"].astype(np.int32), rows.lengths

    return through_python(encode)
