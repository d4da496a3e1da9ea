"""PubMed's XML: baseline, update and efetch files, with articles, books and deletions.

Only an element's own children are looked at, never all that lies below it. That is quick, and it
keeps the PMIDs and DOIs of a record's references and comments from being taken for its own.
"""

import re
from collections.abc import Iterator, Mapping

from indexer.readers.checks import BadRecordError, checked, parse_pmid
from indexer.readers.fields import distinct, doi_in, short_name, year_in
from indexer.readers.headings import merged, plain_keywords
from indexer.readers.source import Source
from indexer.readers.xml import Element, line_of, read_elements, text_of
from indexer.records import Deletion, Entry, Heading, Record, Rejection

SIGNATURE = re.compile(rb"<Pubmed(?:Book)?Article")

_ARTICLE, _BOOK = "PubmedArticle", "PubmedBookArticle"
_DELETIONS = ("DeleteCitation", "DeleteDocument")

Children = Mapping[str, Element]


def read_pubmed_xml(source: Source) -> Iterator[Entry]:
    revised: dict[str, int] = {}  # the few PMIDs that have had a version above 1
    for element in read_elements(source, (_ARTICLE, _BOOK, *_DELETIONS)):
        if element.tag in _DELETIONS:
            yield from (_deletion(pmid, source) for pmid in element.iterchildren("PMID"))
            continue
        build = _article if element.tag == _ARTICLE else _book
        entry = checked(build, element, source, line_of(element))
        if isinstance(entry, Record):
            version = _version(element)
            if version < revised.get(entry.id, 0):
                continue
            if version > 1:
                revised[entry.id] = version
        yield entry


def _deletion(pmid: Element, source: Source) -> Deletion | Rejection:
    try:
        return Deletion(parse_pmid(text_of(pmid)))
    except BadRecordError as error:
        return Rejection(source.name, f"line {line_of(pmid)}", str(error))


def _version(element: Element) -> int:
    version = next(element.iter("PMID")).get("Version", "")
    return int(version) if version.isdecimal() and len(version) < 9 else 1


def _article(element: Element) -> Record:
    parts = _children(element)
    citation = _children(parts.get("MedlineCitation"))
    article = _children(citation.get("Article"))
    journal = _children(article.get("Journal"))
    return Record(
        id=parse_pmid(text_of(citation.get("PMID"))),
        title=_first_text(article, "ArticleTitle", "VernacularTitle"),
        abstract=_abstract(article.get("Abstract")),
        mesh=merged(map(_heading, _each(citation.get("MeshHeadingList"), "MeshHeading"))),
        keywords=_keywords(parts.get("MedlineCitation")),
        authors=_authors(article.get("AuthorList")),
        journal=text_of(_child(citation.get("MedlineJournalInfo"), "MedlineTA"))
        or _first_text(journal, "ISOAbbreviation", "Title"),
        year=_year(_child(journal.get("JournalIssue"), "PubDate")),
        publication_types=_publication_types(article.get("PublicationTypeList")),
        doi=_doi(_child(parts.get("PubmedData"), "ArticleIdList"), citation.get("Article")),
    )


def _book(element: Element) -> Record:
    """A whole book, or a chapter, whose book then stands in the journal's place."""
    body = _child(element, "BookDocument")
    document = _children(body)
    book = _children(document.get("Book"))
    author_lists = (*_each(body, "AuthorList"), *_each(document.get("Book"), "AuthorList"))
    return Record(
        id=parse_pmid(text_of(document.get("PMID"))),
        title=_first_text(document, "ArticleTitle") or _first_text(book, "BookTitle"),
        abstract=_abstract(document.get("Abstract")),
        keywords=_keywords(body),
        authors=_authors(next((a for a in author_lists if a.get("Type") != "editors"), None)),
        journal=_first_text(book, "BookTitle"),
        year=_year(book.get("PubDate")),
        publication_types=_publication_types(body),
        doi=_doi(document.get("ArticleIdList"), document.get("Book")),
    )


def _abstract(abstract: Element | None) -> str:
    """Every section after its label, as MEDLINE's own layout has it."""
    parts = []
    for section in _each(abstract, "AbstractText"):
        label = section.get("Label", "").strip()
        if label and label != "UNLABELLED":
            parts.append(f"{label}:")
        parts.append(text_of(section))
    return " ".join(filter(None, parts))


def _heading(element: Element) -> Heading:
    name, qualifiers, major = "", [], False
    for part in element:
        if part.tag == "DescriptorName":
            name = text_of(part)
        elif part.tag == "QualifierName":
            qualifiers.append(text_of(part))
        major = major or part.get("MajorTopicYN") == "Y"
    return Heading(name, tuple(qualifiers), major)


def _keywords(citation: Element | None) -> tuple[str, ...]:
    lists = _each(citation, "KeywordList")
    return plain_keywords(text_of(keyword) for keywords in lists for keyword in keywords)


def _authors(authors: Element | None) -> tuple[str, ...]:
    # An author marked as not valid is a misspelling that an erratum has corrected.
    valid = (author for author in _each(authors, "Author") if author.get("ValidYN") != "N")
    return tuple(filter(None, map(_author, valid)))


def _author(author: Element) -> str:
    parts = _children(author)
    family = _first_text(parts, "LastName", "CollectiveName")
    if "Initials" not in parts and "ForeName" in parts:
        return short_name(f"{family}, {text_of(parts['ForeName'])}")
    names = family, text_of(parts.get("Initials")), text_of(parts.get("Suffix"))
    return " ".join(filter(None, names))


def _publication_types(parent: Element | None) -> tuple[str, ...]:
    return distinct(map(text_of, _each(parent, "PublicationType")))


def _year(date: Element | None) -> int | None:
    return year_in(_first_text(_children(date), "Year", "MedlineDate"))


def _doi(ids: Element | None, article: Element | None) -> str:
    for identifier in _each(ids, "ArticleId"):
        if identifier.get("IdType") == "doi":
            return doi_in(text_of(identifier))
    for location in _each(article, "ELocationID"):
        if location.get("EIdType") == "doi" and location.get("ValidYN") != "N":
            return doi_in(text_of(location))
    return ""


def _children(element: Element | None) -> Children:
    return {} if element is None else {child.tag: child for child in element}


def _each(parent: Element | None, tag: str) -> Iterator[Element]:
    return iter(()) if parent is None else parent.iterchildren(tag)


def _child(parent: Element | None, tag: str) -> Element | None:
    return next(_each(parent, tag), None)


def _first_text(children: Children, *tags: str) -> str:
    for tag in tags:
        if text := text_of(children.get(tag)):
            return text
    return ""
