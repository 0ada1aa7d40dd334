"""Records in: from files and catalogues to Arrow batches of prepared text."""

from workbench.data.batch import Batch, Record
from workbench.data.dataset import Dataset
from workbench.data.options import DataOptions
from workbench.data.preparation import Preparation

__all__ = ["Batch", "DataOptions", "Dataset", "Preparation", "Record"]
