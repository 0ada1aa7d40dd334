"""TFDS words as TensorFlow's tutorials had it: a vocabulary, then `tf.py_function` in a map."""

import json
import sys
from pathlib import Path

import tensorflow as tf
import tensorflow_datasets as tfds

with Path(sys.argv[1]).open(encoding="utf-8") as file:
    texts = tf.data.Dataset.from_tensor_slices([json.loads(line)["text"] for line in file])
tokenizer, words = tfds.deprecated.text.Tokenizer(), set()
for text in texts:
    words.update(tokenizer.tokenize(text.numpy()))
encoder = tfds.deprecated.text.TokenTextEncoder(words)


def encode(text):
    return tf.constant(encoder.encode(text.numpy()), tf.int64)


texts.map(lambda text: tf.py_function(encode, [text], tf.int64)).save(sys.argv[2])
