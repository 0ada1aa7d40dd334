"""Writing a bundle. `job.py` runs the steps in order."""
