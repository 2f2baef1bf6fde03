"""Dates and times as the files spell them. Tests move time by patching `time.time`."""

import time

from memloop.errors import InvalidInput


def today() -> str:
    """The local date, as YYYY-MM-DD."""
    return time.strftime("%Y-%m-%d", time.localtime(time.time()))


def now() -> str:
    """The moment in UTC, to the millisecond. Such strings sort in time order."""
    moment = time.time()
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) + f".{int(moment % 1 * 1000):03d}Z"


def seconds(moment: str) -> float:
    """Epoch seconds of an ISO date or time, or 0 when it is neither."""
    from _datetime import datetime  # type: ignore[import-not-found]  # `datetime` takes a hook 1 ms more

    try:
        return float(datetime.fromisoformat(moment).timestamp())
    except (ValueError, OverflowError, OSError):
        return 0.0


def days_since(moment: str) -> float:
    """Age in days; 0 for a moment that is unreadable or still to come."""
    then = seconds(moment)
    return max(0.0, (time.time() - then) / 86400) if then else 0.0


def checked_date(value: str, name: str) -> str:
    """`value` as YYYY-MM-DD, or an error that names the argument."""
    from datetime import date

    try:
        return date.fromisoformat(value.strip()).isoformat()
    except ValueError:
        raise InvalidInput(f"{name} {value!r} is not a date; write it as YYYY-MM-DD") from None
