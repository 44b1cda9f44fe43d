"""Whether a person may use the inspector, and whose work they may see in it."""

from dataclasses import dataclass

from thoughtgraph.access.sign_in import not_an_operator
from thoughtgraph.access.tokens import Holder
from thoughtgraph.core.settings import Inspector
from thoughtgraph.errors import ForbiddenError
from thoughtgraph.explain.viewer import Viewer


@dataclass(frozen=True)
class Operator:
    """A person who is signed in to the inspector, with their rights."""

    viewer: Viewer
    is_admin: bool
    role: str | None


def operator_of(holder: Holder, settings: Inspector) -> Operator:
    """Raises ForbiddenError. A role that the settings do not list sees no agent."""
    is_admin = holder.scope == "operator.admin"
    if holder.scope is None:
        raise not_an_operator()
    if not settings.operator_read:
        remedy = "Set inspector.operator_read = true in config.toml."
        raise ForbiddenError("access.switched-off", "viewing is switched off", remedy)
    if settings.shared_host and not is_admin:
        message = "several people share this host, so viewing needs operator.admin"
        raise ForbiddenError("access.shared-host", message)
    agents = None if holder.role is None else settings.roles.get(holder.role, ())
    return Operator(Viewer(agents), is_admin, holder.role)
