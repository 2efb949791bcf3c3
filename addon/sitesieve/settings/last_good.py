"""The last policy that a proxy accepted. It stays in force while the file has a mistake."""

import logging
from collections.abc import Callable
from contextlib import suppress

from sitesieve.files.atomic import write_whole
from sitesieve.files.locks import locked
from sitesieve.home import Home
from sitesieve.policy.load import Copies, PolicyError, parse_policy, read_text
from sitesieve.policy.schema import Policy
from sitesieve.settings import file_copies
from sitesieve.settings.named_files import named_in
from sitesieve.settings.upgrade import in_current_format
from sitesieve_model.errors import InputError

log = logging.getLogger(__name__)


def load_or_fall_back[T](
    home: Home, load: Callable[[str, Copies], T], last_good: str | None = None
) -> tuple[T, str | None]:
    """Run `load` on the policy's text or, if that fails, on the last good one's.

    The second value is what is wrong with the file, if anything. A running proxy passes the text
    that it holds as `last_good`; other callers get the copy that a proxy saved. With the last good
    text, `load` is given the last good copy of each file that is missing or spoilt.
    """
    try:
        return load(read_text(home.policy), {}), None
    except InputError as error:
        with suppress(InputError):
            text = last_good or read_copy(home)
            return load(text, file_copies.substitutes(home, named_in(text))), str(error)
        raise


def policy_without_model(home: Home) -> tuple[Policy, str | None]:
    """As `load_or_fall_back`, for commands that apply no category rule and so load no model."""

    def parse(text: str, copies: Copies) -> Policy:
        return parse_policy(in_current_format(home, text), home.policy, None, copies)

    return load_or_fall_back(home, parse)


def save_copy(home: Home, text: str) -> None:
    """Keep a policy that was accepted, with the files that it names."""
    save_files(home, text)
    with suppress(PolicyError):
        if read_copy(home) == text and home.last_good_source.exists():
            return
    try:
        with locked(home.state):
            record_source(home)
            write_whole(home.last_good_policy, text)
            file_copies.keep_only(home, named_in(text))
    except OSError as error:
        log.warning("cannot keep a last good copy of the policy: %s", error)


def save_files(home: Home, text: str) -> None:
    """Bring the copies of a policy's files up to date. A missing or spoilt file keeps its copy."""
    for named in named_in(text):
        try:
            with suppress(FileNotFoundError), locked(home.state):
                file_copies.refresh(home, named)
        except OSError as error:
            log.warning("cannot keep a last good copy of %s: %s", named.path(home), error)


def record_source(home: Home) -> None:
    """Note that the last good policy stands for this home's policy file."""
    write_whole(home.last_good_source, _policy_name(home))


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
