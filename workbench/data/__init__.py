"""Records in: from files and catalogues to Arrow batches of prepared text."""

from workbench.data.dataset import Dataset
from workbench.data.options import DataOptions
from workbench.data.preparation import Preparation
from workbench.data.selection import Batch, Record

__all__ = ["Batch", "DataOptions", "Dataset", "Preparation", "Record"]
