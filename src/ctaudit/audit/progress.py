"""How a run tells its caller how far it is."""


class Progress:
    """Ignores all it is told; a face that shows progress overrides it."""

    def expect(self, stage: str, steps: int) -> None:
        """`steps` more are to come in this stage."""

    def advance(self, stage: str, steps: int) -> None:
        """`steps` more are done."""
