"""Who is calling, and what their token lets them do."""

from thoughtgraph.access.caller import Caller
from thoughtgraph.access.tokens import Holder, Tokens

__all__ = ["Caller", "Holder", "Tokens"]
