"""The shard loop that export, compare, verify and train share, and the steps that it runs."""
