"""Settings, the suite loop and the command line: the only part that knows all the others."""
