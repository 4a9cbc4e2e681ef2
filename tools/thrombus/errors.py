"""Typed errors. Each message is one line that names the file, the cause and the fix."""


class ThrombusError(Exception):
    """An expected refusal; `status` is what the case's result says."""

    status = "failed"


class InputError(ThrombusError):
    """A file, point or setting that cannot be used."""


class NoCtaError(InputError):
    """A stroke case has no CTA, so only the NCCT-only model can take it."""


class InconclusiveError(ThrombusError):
    """The scan was read, but no answer from it could be trusted."""

    status = "inconclusive"


def one_line(error: BaseException) -> str:
    """The last line of a library's message, which is where ITK and PyTorch put the cause."""
    lines = str(error).strip().splitlines()
    return lines[-1].strip() if lines else type(error).__name__


def cause_of(error: BaseException | None) -> ThrombusError | None:
    """Our own error under the layers of RuntimeError that MONAI wraps it in, if there is one."""
    return error if error is None or isinstance(error, ThrombusError) else cause_of(error.__cause__)
