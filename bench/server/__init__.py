"""The cost of the server and of the storage service, beside bare Flight and the embedded engine."""
