"""Imports the files that the user names, or else the history that the agents keep."""

from collections.abc import Callable, Sequence
from itertools import groupby

from thoughtgraph.admin.find_files import Found
from thoughtgraph.app.services import Services
from thoughtgraph.capture.transcripts import ImportReport


def import_files(
    services: Services, files: Sequence[Found], progress: Callable[[int], None] | None = None
) -> ImportReport:
    importer = services.importer(progress)
    for are_transcripts, group in groupby(files, lambda file: file.kind == "transcript"):
        if are_transcripts:
            importer.read_all([(file.path, file.expected) for file in group])
            importer.finish()
            continue
        from thoughtgraph.admin.import_stores import StoreReader

        stores = StoreReader(services, importer.report)
        for file in group:
            stores.read(file)
            if progress:
                progress(file.size)
        stores.finish()
    services.update_repositories()
    return importer.report
