"""The one kind of error that users are meant to read."""


class InputError(ValueError):
    """Input that Spicula refuses. The message names the file or row, the cause and the remedy."""


def missing_extra(extra: str, purpose: str) -> InputError:
    """The refusal for a job whose optional dependencies are not installed."""
    return InputError(
        f"{purpose} needs Spicula's '{extra}' extra. "
        f'In the Spicula checkout, run: pip install ".[{extra}]"'
    )
