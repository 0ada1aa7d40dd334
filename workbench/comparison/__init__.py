"""Comparing tokenizers over a whole corpus, from counts that are added up shard by shard."""
