"""A quick test of whether code can reach a sink that a rule reports, where reading all of it would take too long."""

import re
from functools import lru_cache

# Without quotes, spaces and joins, so that `"cu" + "rl"` is still `curl`.
_JOINS = b"\"'`+, \t\r\n\\"
_SINKS = """
curl wget iwrhttp irmhttp invoke- downloadstring /dev/tcp/ /dev/udp/ ncat netcat socat nslookup rsync ghapi
urlopen urlretrieve build_opener requests httpx aiohttp urllib3 http.client socket smtplib ftplib dns. dnspromises
fetch( axios require(http require(net require(tls require(dgram require(dns fromhttp fromnet node: net::http
base64- xxd- -enc b64decode b32decode b85decode fromhex unhexlify decompress marshal codecs. atob( base64) hex)
fromcharcode decode64 base64_decode __import__ getattr(__ import_module [::-1]
crontab systemctl launchctl schtasks authorized_keys launchagents systemd autostart index-url index_url registry=
setregistry hookspath bashrc zshrc profile) ~/.profile home/.profile customize .pth
"""
_SHORT_NAMES = frozenset((b"nc", b"dig", b"scp", b"ping"))  # they count only as whole words
_TO_SPACES = bytes.maketrans(b"\"'`|;&([", b" " * 8)
_AGENTS_HOME = r"""(?x)
    (?: ~ | home\}? | home\(\) | homedir\(\)\}? )\)?/?         # ~/, ${home}/ or path.home()/
    \.(?:claude|codex|cursor|gemini|qwen|factory|copilot|config)
"""


@lru_cache(maxsize=256)
def may_matter(code: str) -> bool:
    ascii_code = code.encode("ascii", "ignore")
    squeezed = ascii_code.translate(None, _JOINS).lower().decode()
    if any(sink in squeezed for sink in _SINKS.split()):
        return True
    mentions_home = "home" in squeezed or "~" in squeezed  # quicker than the pattern
    if mentions_home and re.search(_AGENTS_HOME, squeezed):
        return True
    words = ascii_code.translate(_TO_SPACES).split()
    return not _SHORT_NAMES.isdisjoint(words)
