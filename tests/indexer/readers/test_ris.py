import pytest


def ris(*lines):
    return "\n".join(["TY  - JOUR", *lines, "ER  - ", ""])


def test_a_mark_an_empty_field_and_counters_between_records(read_content):
    first = ris("TI  - One", "AB  -", "AU  - Li, Kai")
    second = ris("TI  - Two", "AB  - Starts", "and goes on.")
    records = read_content(f"\ufeff1.\n{first}\nLink to the full text\n2.\n{second}")
    assert [(r.title, r.abstract, r.authors) for r in records] == [
        ("One", "", ("Li K",)),
        ("Two", "Starts and goes on.", ()),
    ]


def test_a_record_without_its_end_is_reported(read_content):
    rejection, record = read_content("TY  - JOUR\nTI  - One\n\n" + ris("TI  - Two"))
    assert (rejection.place, "no ER line" in rejection.cause) == ("line 1", True)
    assert record.title == "Two"


@pytest.mark.parametrize(
    "lines",
    [
        ["AN  - 123", "DP  - NLM", "ID  - 7"],
        ["AN  - 123"],
        ["DB  - Ovid MEDLINE(R)", "ID  - 123"],
        ["DB  - Embase", "AN  - 999", "C5  - 123"],
        ["DB  - Scopus", "C2  - 123"],
        ["UR  - https://pubmed.ncbi.nlm.nih.gov/123/"],
        ["N1  - Read twice", "PMID: 123"],
    ],
    ids=" ".join,
)
def test_where_exports_put_the_pmid(read_content, lines):
    [record] = read_content(ris("TI  - Gout", *lines))
    assert (record.id, record.id_scope) == ("123", "")


@pytest.mark.parametrize("lines", [["ID  - 123"], ["DB  - CINAHL", "AN  - 123"]], ids=" ".join)
def test_other_numbers_are_the_files_own(read_content, lines):
    [record] = read_content(ris("TI  - Gout", *lines))
    assert (record.id, bool(record.id_scope)) == ("123", True)


def test_without_an_id_the_doi_or_else_the_title_tells_records_apart(read_content):
    fields = [
        ("TI  - Gout", "DO  - 10.1000/ABC"),
        ("TI  - Gout: a review", "DO  - https://doi.org/10.1000/abc"),
        ("TI  - Gout",),
        ("TI  - GOUT.",),
        ("TI  - Asthma",),
    ]
    ids = [record.id for record in read_content("".join(ris(*lines) for lines in fields))]
    assert [ids.index(name) for name in ids] == [0, 0, 2, 2, 4]
