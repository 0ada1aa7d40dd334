"""All that TFDS's text encoders and its archive extractor ask of TensorFlow."""

from types import SimpleNamespace

STAND_IN = SimpleNamespace(
    compat=SimpleNamespace(
        as_text=lambda value: value.decode() if isinstance(value, bytes) else value,
        as_bytes=lambda value: value.encode() if isinstance(value, str) else value,
    ),
    io=SimpleNamespace(gfile=SimpleNamespace(GFile=open)),
)
