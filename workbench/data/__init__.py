"""Reading records: from files, catalogues and objects to Arrow batches of prepared text."""

from workbench.data.dataset import Dataset
from workbench.data.shards import Batch, Record

__all__ = ["Batch", "Dataset", "Record"]
