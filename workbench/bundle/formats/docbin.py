"""spaCy's DocBin: a Doc for each row, with the row's columns in its user_data."""

from collections.abc import Iterator
from typing import Any, ClassVar

import pyarrow as pa

from workbench.bundle.formats.base import Format, Layout


class Docbin(Format):
    implied: ClassVar[dict[str, Any]] = {
        "offsets": True,
        "text": True,
        "pieces": True,
        "add": "none",
    }
    _files = 0

    @classmethod
    def serialize(cls, layout: Layout, rows: pa.RecordBatch) -> bytes:
        from spacy.tokens import Doc, DocBin
        from spacy.vocab import Vocab

        docs, vocab = DocBin(attrs=["ORTH"], store_user_data=True), Vocab()
        for row in rows.to_pylist():
            text, words = row.pop("text").encode(), row.pop("pieces")
            following = [*row["starts"][1:], len(text)]
            spaces = [
                text[end:start].startswith(b" ")
                for end, start in zip(row["ends"], following, strict=False)
            ]
            docs.add(Doc(vocab, words, spaces, user_data=row))
        return docs.to_bytes()

    def write(self, serialized: bytes) -> None:
        (self.folder / f"{self.split}-{self._files:06}.spacy").write_bytes(serialized)
        self._files += 1

    def close(self) -> None:
        """Each batch is a whole file."""

    def batches(self) -> Iterator[pa.RecordBatch]:
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab

        for path in self.files(f"{self.split}-*.spacy"):
            docs = DocBin(store_user_data=True).from_disk(path).get_docs(Vocab())
            rows = [{**d.user_data, "text": d.text, "pieces": [t.text for t in d]} for d in docs]
            yield pa.RecordBatch.from_pylist(rows, self.layout.schema)

    def loading_code(self) -> str:
        return f"""from spacy.tokens import DocBin
from spacy.vocab import Vocab

docs = DocBin(store_user_data=True).from_disk(f"{{bundle}}/{self.split}-000000.spacy")
doc = next(docs.get_docs(Vocab()))
ids = doc.user_data["input_ids"]"""


FORMAT = Docbin
