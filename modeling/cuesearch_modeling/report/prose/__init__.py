"""Effects in words: what is summarized of each term, and the sentences that say it."""
