"""The errors that the design tools report to their users."""


class DesignError(ValueError):
    """The input does not describe the object that was asked for."""
