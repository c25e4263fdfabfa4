"""The benchmark of writes, and of reads after them."""
