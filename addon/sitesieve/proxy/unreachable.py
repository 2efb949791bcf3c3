"""The pages for an allowed site that cannot be reached. Their reader may be a child."""

from sitesieve.proxy import replies

NOT_FOUND = replies.notice(
    502,
    "This site was not found",
    "Check how its address is spelt. If that is right, the site may have closed, or the "
    "internet connection may be down. The filter has not blocked it.",
)
NO_ANSWER = replies.notice(
    502,
    "This site is not answering",
    "It may be switched off, broken or too busy. Try again in a few minutes. The filter has not "
    "blocked it.",
)
BAD_CERTIFICATE = replies.notice(
    502,
    "This site is not safe to open",
    "Its security certificate is out of date or cannot be trusted, so somebody could be "
    "pretending to be this site. Nothing that you typed was sent to it.",
)
