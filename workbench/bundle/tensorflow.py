"""A bundle for `tf.data`: its rows as a Dataset, and its tokenizer as a function to map."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.backends.tf_graph import in_graph, through_python
from workbench.errors import import_extra
from workbench.formats.base import NUMBERS

if TYPE_CHECKING:
    from workbench.bundle.reading import Bundle


def dataset_of(read: Callable[[], Iterator[pa.RecordBatch]], schema: pa.Schema) -> Any:
    """Python hands over whole batches, which are cut into rows in the graph."""
    tf = import_extra("tensorflow", "tf", "A tf.data.Dataset")
    scalars = {
        pa.int64(): tf.int64,
        pa.float64(): tf.float64,
        pa.bool_(): tf.bool,
        pa.large_string(): tf.string,
    }
    lists = [field.name for field in schema if field.type == NUMBERS]
    plain = {f.name: scalars[f.type] for f in schema if f.type in scalars and not f.nullable}

    def batches() -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        for batch in read():
            ragged = {
                n: (batch[n].flatten().to_numpy(), batch[n].value_lengths().to_numpy())
                for n in lists
            }
            yield ragged, {name: batch[name].to_numpy(zero_copy_only=False) for name in plain}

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

    numbers = tf.TensorSpec([None], tf.int32)
    signature = (
        dict.fromkeys(lists, (numbers, numbers)),
        {n: tf.TensorSpec([None], t) for n, t in plain.items()},
    )
    return tf.data.Dataset.from_generator(batches, output_signature=signature).flat_map(rows)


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
