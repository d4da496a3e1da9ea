"""Makes a record of named values: a row of a table, or an object of JSON Lines."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from indexer.readers.checks import BadRecordError, identified, parse_pmid, require_text
from indexer.readers.fields import distinct, doi_in, plain, short_name, year_in
from indexer.readers.headings import (
    CHECK_TAGS,
    is_title_case,
    parse_headings,
    plain_keywords,
    split_keywords,
)
from indexer.records import Record

# The names of each field, the preferred one first, as `column_name` spells them.
_NAMES = MappingProxyType(
    {
        "pmid": ("pmid", "pubmedid", "pubmed", "medlinepmid", "pubmedidentifier", "pubmedpmid"),
        "id": ("id", "recordid", "docid", "key"),
        "title": ("title", "articletitle", "documenttitle", "primarytitle", "ti"),
        "abstract": ("abstract", "abstractnote", "abstracttext", "ab", "text"),
        "mesh": ("mesh", "meshterms", "meshheadings", "mh"),
        "keywords": ("keywords", "keyword", "authorkeywords", "manualtags", "kw"),
        "authors": ("authors", "author", "authornames", "au"),
        "journal": ("journalabbreviation", "journal", "journalbook", "sourcetitle", "source"),
        "year": ("year", "publicationyear", "pubyear", "py", "publicationdate", "pubdate", "date"),
        "publication_types": ("publicationtypes", "publicationtype", "documenttype", "pt"),
        "doi": ("doi",),
    }
)
FIELD_OF = MappingProxyType({name: field for field, names in _NAMES.items() for name in names})

_NO_VALUE = frozenset({"", "-", "0", "na", "n/a", "#n/a", "nan", "none", "null"})
_EMBASE_SOURCE = re.compile(r"(.+?) \((\d{4})\)")  # Cancer (2004) 102:4 (253-258)
_QUOTED_ITEM = re.compile(r"'([^']*)'|\"([^\"]*)\"")
_BETWEEN_COMMAS = re.compile(r"(?:\([^()]*\)|[^,])++")  # Embase: gout (diagnosis, surgery), toe
_ENDS_WITH_INITIALS = re.compile(r"\w\w (?:[A-Z][.-]{0,2}){1,4}$")

Value = str | Sequence[str]


def column_name(label: str) -> str:
    """``PubMed ID``, ``pubmed_id`` and ``pubmedID`` are one name."""
    return "".join(filter(str.isalnum, label.lower()))


def record_of(columns: Mapping[str, Value], scope: str) -> Record:
    """The record in these values, whose keys are spelled by ``column_name``."""
    values = {field: _first(columns, names) for field, names in _NAMES.items()}
    pmid = _text(values, "pmid")
    pmid = "" if pmid.lower() in _NO_VALUE else parse_pmid(pmid)
    terms = _keywords(values["keywords"])
    if any(name in columns for name in _NAMES["mesh"]):
        mesh, keywords = parse_headings(_items(values["mesh"])), plain_keywords(terms)
    else:
        mesh, keywords = split_keywords(terms, has_pmid=bool(pmid))
    journal, year = _text(values, "journal"), _year(_text(values, "year"))
    if not year and (cited := _EMBASE_SOURCE.match(journal)):
        journal, year = cited[1], int(cited[2])
    record = Record(
        id=pmid,
        title=_text(values, "title"),
        abstract=_text(values, "abstract"),
        mesh=mesh,
        keywords=keywords,
        authors=_authors(values["authors"]),
        journal=journal,
        year=year,
        publication_types=distinct(_items(values["publication_types"])),
        doi=doi_in(_text(values, "doi")),
    )
    own_id = re.sub(r"^(\d+)\.0$", r"\1", _text(values, "id"))
    return identified(require_text(record), own_id, scope)


def _first(columns: Mapping[str, Value], names: Sequence[str]) -> Value:
    return next(filter(None, map(columns.get, names)), "")


def _text(values: Mapping[str, Value], field: str) -> str:
    value = values[field]
    if not isinstance(value, str):
        raise BadRecordError(f"{field} is a list, and should be one value")
    return plain(value)


def _year(text: str) -> int | None:
    year = year_in(text)
    if year is None and re.search("[1-9]", text):
        raise BadRecordError(f"{text[:40]!r} has no year of four digits")
    return year


def _items(value: Value) -> list[str]:
    if not isinstance(value, str):
        items = value
    elif value.startswith(("['", '["', "[]")) and value.endswith("]"):  # as pandas saves a list
        items = [single or double for single, double in _QUOTED_ITEM.findall(value)]
    else:
        items = re.split(r"[;|\n]", value)
    return list(filter(None, map(plain, items)))


def _keywords(value: Value) -> list[str]:
    """Commas part keywords only where nothing else does, since headings have commas in them."""
    items = _items(value)
    if len(items) != 1 or not isinstance(value, str):
        return items
    pieces = _items(_BETWEEN_COMMAS.findall(items[0]))
    is_one_heading = is_title_case(items[0].partition("/")[0]) and CHECK_TAGS.isdisjoint(pieces)
    return items if is_one_heading else pieces


def _authors(value: Value) -> tuple[str, ...]:
    names = _items(value)
    if len(names) == 1 and _ENDS_WITH_INITIALS.search(names[0].partition(",")[0]):
        # PubMed writes "Xu L, Chow JCL." and Embase "Liu R., Adler D.G."
        return tuple(short_name(name).rstrip(".") for name in _items(names[0].split(",")))
    return tuple(map(short_name, names))
