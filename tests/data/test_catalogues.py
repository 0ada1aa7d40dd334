"""TensorFlow Datasets and Hugging Face datasets, with no TensorFlow installed."""

import contextlib
import io
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec

import pytest

import workbench
from tests.support import sample, write_jsonl
from workbench.data.sources import tfds_catalogue
from workbench.errors import WorkbenchError


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    return tmp_path / "tfds"


def test_these_tests_run_without_tensorflow():
    assert find_spec("tensorflow") is None


def prepared(folder, file_format):
    tfds = tfds_catalogue.library()

    class Notes(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            kinds = tfds.features
            features = {"text": kinds.Text(), "label": kinds.ClassLabel(names=["a", "b"])}
            features["tags"] = kinds.Sequence(kinds.Text())
            return tfds.core.DatasetInfo(builder=self, features=kinds.FeaturesDict(features))

        def _split_generators(self, _):
            return {"train": self._generate_examples(30), "test": self._generate_examples(5)}

        def _generate_examples(self, count):
            for n, text in enumerate(sample("posts")[:count]):
                yield n, {"text": text, "label": n % 2, "tags": ["é", str(n)]}

    with contextlib.redirect_stdout(io.StringIO()):
        Notes(data_dir=folder).download_and_prepare(file_format=file_format)
    return folder / "notes"


@pytest.mark.parametrize("file_format", ["array_record", "parquet"])
def test_a_prepared_folder(file_format, data_folder, cli, tmp_path):
    folder = prepared(data_folder, file_format)
    assert tfds_catalogue.on_disk() == ["notes:1.0.0"]
    for source in ("tfds:notes", folder, folder / "1.0.0"):
        result = cli("records", source, "--json")
        assert "Reading the split train, of: train, test" in result.err
        found = {int(line["fields"]["tags"][1]): line["text"] for line in result.lines}
        assert found == dict(enumerate(sample("posts")[:30]))
    bundle = workbench.export(folder, "bytes", tmp_path / "out", split="all")
    assert {name: size.rows for name, size in bundle.manifest.splits.items()} == {
        "train": 30,
        "test": 5,
    }
    assert sum(row["label"] for row in bundle) == 15


def test_a_damaged_tfrecord_is_refused(tmp_path):
    workbench.export("sample:posts", "bytes", tmp_path / "out", format="tfds", text=True)
    assert [record.text for record in workbench.records(tmp_path / "out")] == sample("posts")
    [path] = (tmp_path / "out").glob("*.tfrecord-*")
    path.write_bytes(path.read_bytes().replace(b"ladder", b"lodder"))
    with pytest.raises(WorkbenchError, match="damaged"):
        list(workbench.records(tmp_path / "out"))


def test_the_catalogue_states_the_size_and_what_needs_tensorflow():
    assert {"cnn_dailymail", "lm1b", "imdb_reviews"} < set(tfds_catalogue.text_datasets())
    assert "mnist" not in tfds_catalogue.text_datasets()
    for name, message in [
        ("ag_news_subset", "download of 11.8 MB"),
        ("cnn_dailymail", r'pip install "\.\[tf\]"'),
        ("lm1b", r'pip install "\.\[tf\]"'),
        ("imdb_reviews", "download of 84.1 MB"),
        ("ag_news", "Did you mean ag_news_subset"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            list(workbench.records(f"tfds:{name}"))


AG_NEWS = "1,Ferry,Late again\n3,Apples,Dearer\n"
RAW = {
    "ag_news_subset": {f"ag_news_csv/{split}.csv": AG_NEWS for split in ("train", "test")},
    "imdb_reviews": {
        f"aclImdb/{folder}/0_1.txt": text
        for folder, text in [
            ("train/neg", "Late again"),
            ("train/pos", "Dearer"),
            ("test/pos", "a"),
            ("train/unsup", "b"),
        ]
    },
}


@pytest.mark.parametrize(
    ("name", "field"), [("ag_news_subset", "description"), ("imdb_reviews", "text")]
)
def test_a_real_builder_downloads_and_builds(name, field, cli, tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "raw.tar.gz", "w:gz") as tar:
        for inner, content in RAW[name].items():
            (tmp_path / "file").write_text(content)
            tar.add(tmp_path / "file", inner)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        module = tfds_catalogue.library().builder_cls(name).__module__
        monkeypatch.setattr(
            f"{module}._DOWNLOAD_URL", f"http://127.0.0.1:{site.server_port}/raw.tar.gz"
        )
        try:
            result = cli("records", f"tfds:{name}", "--field", field, "--json")
        finally:
            site.shutdown()
    assert f"Downloading tfds:{name} (" in result.err
    by_label = sorted(result.lines, key=lambda line: line["fields"]["label"])
    assert [line["text"] for line in by_label] == ["Late again", "Dearer"]


def test_a_hugging_face_dataset_streams(tmp_path):
    (folder := tmp_path / "posts").mkdir()
    write_jsonl(folder / "train.jsonl", [{"text": text} for text in sample("posts") * 30])
    write_jsonl(folder / "test.jsonl", [{"text": "held back"}])
    assert [record.text for record in workbench.records(f"hf:{folder}")] == sample("posts") * 30
    [record] = workbench.records(f"hf:{folder}", split="test")
    assert (record.text, record.fields) == ("held back", {"_split": "test"})
    with pytest.raises(WorkbenchError, match="Its splits are: train, test"):
        list(workbench.records(f"hf:{folder}", split="dev"))
