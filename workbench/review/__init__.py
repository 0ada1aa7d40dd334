"""A team's review: a frozen config, notes on the bytes, verdicts, and the decision."""
