"""Setting up and maintaining a board over its USB port."""
