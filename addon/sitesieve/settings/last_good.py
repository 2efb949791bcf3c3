"""The last policy that a proxy accepted. It stays in force while the file has a mistake."""

from collections.abc import Callable
from contextlib import suppress

from sitesieve.files.atomic import write_whole
from sitesieve.home import Home
from sitesieve.policy.load import PolicyError, parse_policy, read_text
from sitesieve.policy.schema import Policy
from sitesieve.settings.upgrade import in_current_format
from sitesieve_model.errors import InputError


def load_or_fall_back[T](
    home: Home, load: Callable[[str], T], last_good: str | None = None
) -> tuple[T, str | None]:
    """Run `load` on the policy's text or, if that fails, on the last good one's.

    The second value is what is wrong with the file, if anything. A running proxy passes the text
    that it holds as `last_good`; other callers get the copy that a proxy saved.
    """
    try:
        return load(read_text(home.policy)), None
    except InputError as error:
        with suppress(InputError):
            return load(last_good or read_copy(home)), str(error)
        raise


def policy_without_model(home: Home) -> tuple[Policy, str | None]:
    """As `load_or_fall_back`, for commands that apply no category rule and so load no model."""

    def parse(text: str) -> Policy:
        return parse_policy(in_current_format(home, text), home.policy, None)

    return load_or_fall_back(home, parse)


def save_copy(home: Home, text: str) -> None:
    with suppress(OSError):
        write_whole(home.last_good_source, _policy_name(home))
        write_whole(home.last_good_policy, text)


def read_copy(home: Home) -> str:
    """Raises PolicyError if there is none. Another file, such as a draft, has no last good copy."""
    with suppress(FileNotFoundError):
        if home.last_good_source.read_text("utf-8") != _policy_name(home):
            raise PolicyError(f"{home.last_good_policy} is a copy of another file")
    return read_text(home.last_good_policy)


def _policy_name(home: Home) -> str:
    """Relative where the file is in the state folder, so that the folder can be moved."""
    file, state = home.policy.parent.resolve() / home.policy.name, home.state.resolve()
    return str(file.relative_to(state) if file.is_relative_to(state) else file)
