"""One adapter per engine. An engine's library is imported only in the process that runs it."""
