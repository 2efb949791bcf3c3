"""The server names in a TLS ClientHello.

mitmproxy's parser costs more than all the rest of a relayed tunnel's set-up, and reports no name
at all where one is oddly formed, which a lenient origin might still honour.
"""

_SERVER_NAME = b"\0\0"


def server_names(hello: bytes) -> list[str]:
    """Every name in a ClientHello's body. Raises ValueError if it is malformed."""
    at = 34  # past the version and the random
    for width in (1, 2, 1):  # the session id, the cipher suites, the compression methods
        at += width + int.from_bytes(hello[at : at + width])
    names = []
    if at < len(hello):
        at += 2
    while at < len(hello):
        end = at + 4 + int.from_bytes(hello[at + 2 : at + 4])
        if hello[at : at + 2] == _SERVER_NAME:
            at += 6
            while at < end:
                following = at + 3 + int.from_bytes(hello[at + 1 : at + 3])
                names.append(hello[at + 3 : following].decode("ascii"))
                at = following
            if at != end:
                break
        at = end
    else:
        if at == len(hello):
            return names
    raise ValueError("malformed ClientHello")
