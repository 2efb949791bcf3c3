"""Reading e2guardian's log for proof that it scanned."""

from benchmarks.peers.programs import Failure

_VERDICT, _WEIGHT = 4, 7


def denied(lines: list[bytes]) -> int:
    return sum(b"*DENIED*" in line.split(b"\t")[_VERDICT] for line in lines)


def proof(lines: list[bytes]) -> str:
    """Only a scan gives a page a weight, though a scan that finds no phrase gives it none."""
    weighed = sum(int(line.split(b"\t")[_WEIGHT]) != 0 for line in lines)
    if weighed < len(lines) / 2:
        raise Failure(f"e2guardian weighed only {weighed} of {len(lines)} pages: {lines[-1]!r}")
    return (
        f"e2guardian's log gives {weighed} of {len(lines)} pages a phrase weight, "
        f"and denies {denied(lines)}"
    )
