"""Errors whose text is meant for the operator."""


class RefitError(Exception):
    """Names a cause. Never holds a secret value."""

    # The step of a roll that met it, once that is known.
    step = ""


class Refusal(RefitError):
    """Something that refit will not change. The ID is that of the finding which reports it."""

    def __init__(self, finding: str, evidence: str) -> None:
        super().__init__(f"{finding}: {evidence}")
        self.finding = finding
        self.evidence = evidence
