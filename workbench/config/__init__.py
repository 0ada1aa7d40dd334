"""Every option, declared once. Flags, form controls, keywords and the reference come from here."""

from workbench.config.base import Options
from workbench.config.data import DataOptions, Preparation
from workbench.config.export import ExportOptions, OutputOptions
from workbench.config.families import TokenizerConfig
from workbench.config.file import Config
from workbench.config.jobs import CompareOptions, TrainOptions, WorkerOptions

__all__ = [
    "CompareOptions",
    "Config",
    "DataOptions",
    "ExportOptions",
    "Options",
    "OutputOptions",
    "Preparation",
    "TokenizerConfig",
    "TrainOptions",
    "WorkerOptions",
]
