"""`repositories`: which folders belong to which Git project, and `map`, which corrects that."""

import os

import click

from thoughtgraph.cli.output import json_option, open_services, print_json, print_lines, say
from thoughtgraph.errors import InputError, NotFoundError


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def repositories(context: click.Context, as_json: bool) -> None:
    """List the repositories, their folders, and the evidence for each."""
    if context.invoked_subcommand is not None:
        return
    from thoughtgraph.app.questions import query_context
    from thoughtgraph.explain.repositories import list_repositories
    from thoughtgraph.terminal.repositories import repository_lines
    from thoughtgraph.terminal.sessions import NOTHING_YET

    with query_context(open_services(), cwd=os.getcwd()) as query:
        found = list_repositories(query.repositories)
    if as_json:
        print_json(found)
    elif found:
        print_lines(repository_lines(found))
    else:
        say(*NOTHING_YET)


@repositories.command("map")
@click.argument("folder")
@click.argument("repository", default=".")
@json_option
def map_(folder: str, repository: str, as_json: bool) -> None:
    """State that FOLDER was the top of a working tree of REPOSITORY.

    FOLDER is as the sessions recorded it, and need not exist. REPOSITORY is the folder of a clone
    (by default the one that you are in) or a name. A new name sets the folder apart.
    """
    from thoughtgraph.core.paths import is_absolute, normal_path
    from thoughtgraph.repositories.git import find_clone
    from thoughtgraph.repositories.update import map_folder
    from thoughtgraph.text.plural import pluralize
    from thoughtgraph.text.redact import storable

    clone = find_clone(repository) if os.path.isdir(repository) else None
    if clone is None and (
        repository.strip() in ("", ".") or repository.startswith(("/", "./", "../"))
    ):
        message = f"{os.path.abspath(repository)} is in no Git repository"
        raise InputError("git.no-repository", message, "Give a clone's folder, or a name.")
    folder = normal_path(folder if is_absolute(normal_path(folder)) else os.path.abspath(folder))
    services = open_services()
    services.update_repositories()
    count = map_folder(services.ledger, storable(folder), clone or storable(repository))
    if not count:
        remedy = "List the folders with: thoughtgraph repositories"
        raise NotFoundError("repository.no-folder", f"no session worked in {folder}", remedy)
    target = str(clone.root) if clone else repository
    if as_json:
        print_json({"folder": folder, "repository": target, "sessions": count})
    else:
        say(f"{pluralize(count, 'session')} in {folder} now count as work in {target}.")


COMMANDS = (repositories,)
