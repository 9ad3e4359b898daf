"""Which file to upload to Kaggle, and how."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mmkit.recipes.kept import short_checksum
from mmkit.report.page import Section, Steps
from mmkit.report.shell import Command
from mmkit.report.words import in_words
from mmkit.storage import file_name

NOTHING_REAL = "This entry is SIMULATED, so there is nothing to upload."
SEE_THE_WARNING = "There is no upload command, as the warning above explains."


@dataclass(frozen=True)
class Upload:
    """A file, and the competition that would accept it."""

    file: Path
    slug: str
    name: str
    checksum: str

    @property
    def command(self) -> Command:
        """Its description ends in the file's checksum, by which `mmkit entries` shows it too."""
        description = file_name(f"mmkit {self.name} {short_checksum(self.checksum)}")
        arguments = ["-c", self.slug, "-f", self.file, "-m", description]
        return Command("kaggle", "competitions", "submit", *arguments)


def upload_section(files: Sequence[Path], uploads: Sequence[Upload], why_not: str) -> Section:
    """The steps to take; or if no competition would accept the files, `why_not`."""
    names = in_words([file.name for file in files])
    if not uploads:
        return Section(f"Your submission is {names}", [why_not])

    slugs = dict.fromkeys(upload.slug for upload in uploads)
    commands = [upload.command for upload in uploads]
    steps: list[list[str | Command]] = [
        ["Upload it on the competition's page, or from the folder where you ran mmkit:", *commands],
    ]
    for slug in slugs:
        steps.append([select_reminder(slug)])
    return Section(f"Upload {names}", [Steps(steps)])


def select_reminder(slug: str) -> str:
    """What to do after an upload."""
    return (
        "Then SELECT it as your final submission, or an earlier upload may be the one that counts: "
        f"https://www.kaggle.com/competitions/{slug}/submissions"
    )
