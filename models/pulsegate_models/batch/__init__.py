"""Models that are fitted on a folder of recordings: the papers' methods, and ours."""
