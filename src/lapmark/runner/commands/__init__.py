"""The subcommands of `lapmark`, one module each."""
