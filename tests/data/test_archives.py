"""Compressed files and archives give what their unpacked folder gives."""

import bz2
import gzip
import io
import lzma
import shutil
import tarfile
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
from backports import zstd

import workbench
from tests.support import write_jsonl
from workbench.errors import WorkbenchError

PACKERS = {
    ".tar": bytes,
    ".tar.gz": gzip.compress,
    ".tgz": gzip.compress,
    ".tar.bz2": bz2.compress,
    ".tar.xz": lzma.compress,
    ".TAR.ZST": zstd.compress,
    ".tar.lz4": lambda content: pa.compress(content, "lz4", asbytes=True),
}


def found(path, **options):
    return [(r.number, r.text, r.fields) for r in workbench.records(path, **options)]


def tar_of(folder):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as tar:
        for path in sorted(folder.rglob("*"), reverse=True):
            tar.add(path, f"./{path.relative_to(folder)}", recursive=False)
    return content.getvalue()


def packed(folder, ending):
    path = folder.with_name(f"packed{ending}")
    if ending == ".zip":
        shutil.make_archive(path.with_suffix(""), "zip", folder)
    else:
        path.write_bytes(PACKERS[ending](tar_of(folder)))
    return path


@pytest.fixture
def folder(tmp_path, small_blocks):
    for split, count in (("train", 300), ("test", 2)):
        (tmp_path / "data" / split).mkdir(parents=True)
        for name in "ab":
            rows = [{"text": f"{split} {name} {n} é", "label": n} for n in range(count)]
            write_jsonl(tmp_path / "data" / split / f"{name}.jsonl", rows)
    (tmp_path / "data" / "README.md").write_text("About")
    (tmp_path / "data" / "train" / "._a.jsonl").write_bytes(b"\0\5\26\7")
    return tmp_path / "data"


@pytest.mark.parametrize("ending", [".zip", *PACKERS])
def test_an_archive_reads_as_its_folder(folder, ending):
    assert found(packed(folder, ending)) == found(folder)


@pytest.mark.parametrize("ending", [".zip", ".tar.gz"])
def test_an_archive_is_exported_by_workers_and_verified(folder, ending, tmp_path):
    one, other = (
        workbench.export(source, r"regex:\S+", tmp_path / name, workers=2)
        for name, source in (("one", packed(folder, ending)), ("other", folder))
    )
    for name in ("train-00000.parquet", "test-00000.parquet"):
        assert one.manifest.files[name] == other.manifest.files[name]
    assert list(one.manifest.inputs[0].files) == [f"packed{ending}"]
    assert workbench.verify(one.path, full=True).problems == []


@pytest.mark.parametrize("name", ["a.parquet", "a.feather", "a.xlsx", "a.csv.gz"])
def test_any_format_inside_an_archive(name, tmp_path):
    (folder := tmp_path / "data").mkdir()
    frame = pd.DataFrame({"text": ["one and", "two more"], "label": ["x", "y"]})
    writer = {"parquet": "to_parquet", "feather": "to_feather", "xlsx": "to_excel"}
    getattr(frame, writer.get(name[2:], "to_csv"))(folder / name)
    assert found(packed(folder, ".zip")) == found(packed(folder, ".tgz")) == found(folder) != []


def test_links_in_a_tar_are_read_and_no_name_leads_outside(tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "a.txt").write_text("tea")
    (folder / "b.txt").hardlink_to(folder / "a.txt")
    (folder / "c.txt").symlink_to("a.txt")
    assert found(packed(folder, ".tar")) == found(folder)
    with zipfile.ZipFile(tmp_path / "odd.zip", "w") as archive:
        archive.writestr("../../outside.txt", "tea")
    assert found(tmp_path / "odd.zip") == [(0, "tea", {})]
    assert not list(tmp_path.parent.glob("outside.txt"))


def test_a_folder_of_archives_and_an_archive_beside_its_files(folder, tmp_path):
    (shards := tmp_path / "shards").mkdir()
    for split in ("train", "test"):
        packed(folder / split, ".tgz").rename(shards / f"{split}.tgz")
    assert [(text, fields["_split"]) for _, text, fields in found(shards)] == [
        (text, fields["_split"]) for _, text, fields in found(folder)
    ]
    packed(folder / "test", ".zip")
    with pytest.raises(WorkbenchError, match=r"has both packed\.zip/a\.jsonl and test/a\.jsonl"):
        found(folder)


@pytest.mark.parametrize(
    "damage",
    [
        lambda tar: tar[:1000],
        lambda tar: tar[: tar.rindex(b"./test/a.jsonl")],
        lambda tar: tar.replace(b"./test/a.jsonl", b"./test/X.jsonl"),
        lambda tar: tar + tar,
    ],
)
def test_a_damaged_tar_is_never_read_in_part(folder, damage, tmp_path):
    (tmp_path / "a.tar").write_bytes(damage(tar_of(folder)))
    with pytest.raises(WorkbenchError, match=r"a\.tar (is damaged|can't be unpacked)"):
        found(tmp_path / "a.tar")


def test_a_tar_under_another_name_is_not_read_as_text(folder, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(tar_of(folder)))
    with pytest.raises(WorkbenchError, match="is a tar archive"):
        found(tmp_path / "a.gz", read_as="text")


def with_a_long_window(content):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return packer.compress(content) + packer.flush()


@pytest.mark.parametrize(("ending", "pack"), [(".xz", lzma.compress), (".zst", with_a_long_window)])
def test_compressed_files_whole_joined_and_cut_short(ending, pack, tmp_path):
    content, path = pack(b'{"text": "tea"}\n' * 3), tmp_path / f"a.jsonl{ending}"
    path.write_bytes(content * 2)
    assert [text for _, text, _ in found(path)] == ["tea"] * 6
    path.write_bytes((content * 2)[:-5])
    with pytest.raises(WorkbenchError, match="can't be read"):
        found(path)
