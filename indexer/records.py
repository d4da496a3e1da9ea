"""What a reader finds in a file: records, deletions, bad records and MeSH descriptors."""

from typing import Any

import msgspec


class Heading(msgspec.Struct, frozen=True, array_like=True):
    """A MeSH heading on a record. It is ``major`` when it or any qualifier is starred."""

    name: str
    qualifiers: tuple[str, ...] = ()
    major: bool = False


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """One bibliographic record, the same whichever format it came from."""

    id: str
    title: str = ""
    abstract: str = ""
    mesh: tuple[Heading, ...] = ()
    keywords: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    journal: str = ""
    year: int | None = None
    publication_types: tuple[str, ...] = ()
    doi: str = ""
    # The file's full path, when the id is that file's own and not a PMID or a hash.
    id_scope: str = ""
    # An own id that a program chose (JSON Lines), so that a later file may mean the same record.
    id_is_key: bool = False

    @property
    def headings(self) -> list[str]:
        return [*{heading.name: None for heading in self.mesh}]

    def document(self) -> dict[str, Any]:
        """The record as the engine stores it in ``_source``."""
        return {
            "title": self.title,
            "abstract": self.abstract,
            "mesh": self.headings,
            "mesh_major": list(dict.fromkeys(h.name for h in self.mesh if h.major)),
            "mesh_qualified": [f"{h.name}/{q}" for h in self.mesh for q in h.qualifiers],
            "keywords": list(self.keywords),
            "authors": list(self.authors),
            "journal": self.journal or None,
            "year": self.year,
            "publication_types": list(self.publication_types),
            "doi": self.doi or None,
        }


class Deletion(msgspec.Struct, frozen=True):
    """An order to remove a record, as in PubMed's ``DeleteCitation``."""

    id: str


class Rejection(msgspec.Struct, frozen=True):
    """A record that could not be read, with where it stands and why."""

    file: str
    place: str
    cause: str

    def __str__(self) -> str:
        return f"{self.file}, {self.place}: {self.cause}"


Entry = Record | Deletion | Rejection


class Descriptor(msgspec.Struct, frozen=True, array_like=True):
    """A heading as the MeSH vocabulary defines it: its synonyms and its places in the tree."""

    name: str
    entry_terms: tuple[str, ...] = ()
    tree_numbers: tuple[str, ...] = ()
