"""What a backend is told about a command's text. `policy.shell.command_summary` works it out."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class ParsedCommand:
    """All but `programs` and `relative_paths` cover the scripts that it names too."""

    # The first word of each of its simple commands.
    programs: set[str] = field(default_factory=set)
    # Its words that may be paths, joined to the workspace's root.
    relative_paths: list[Path] = field(default_factory=list)
    # Those of them that are scripts.
    scripts: set[Path] = field(default_factory=set)
    # Each word and here-document, without quotes. Code that is not bash, or does not parse, is there whole.
    texts: list[str] = field(default_factory=list)
    # The names in each simple command, or in each line of other code.
    names: list[set[str]] = field(default_factory=list)
    # The file names and globs whose content it may use, unlike that of a file that it only lists or counts.
    read_names: set[str] = field(default_factory=set)

    # Those of them in the command's own text, but for what it only names to load as settings.
    shown_names: set[str] = field(default_factory=set)
    loaded_names: set[str] = field(default_factory=set)

    # Its text shows that it changes nothing.
    only_reads: bool = False

    def mentions(self, *phrases: str) -> bool:
        """Whether one simple command has all the names in one of these, such as "git add"."""
        wanted = [set(phrase.split()) for phrase in phrases]
        return any(phrase <= names for phrase in wanted for names in self.names)
