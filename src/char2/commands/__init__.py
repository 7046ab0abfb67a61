"""The subcommands of `char2`, one to a module."""
