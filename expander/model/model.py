"""A model: all that a rewrite reads. It never changes once it is made."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from expander.core.storage import Document
from expander.model.lexicon import LEXICON, Lexicon
from expander.model.parameters import Parameters
from expander.model.records import TrainingRecords
from expander.model.rules import RULES, Rules
from expander.model.sparse import RankedRows
from expander.model.thesaurus import THESAURUS, Thesaurus
from expander.model.variants import Variants

RULES_FILE = "rules.json"
PARAMETERS_FILE = "parameters.json"


class Cluster(msgspec.Struct, frozen=True, array_like=True, gc=False):
    words: tuple[int, ...]  # numbers in the lexicon
    cohesion: float  # mean Jaccard index of the pairs of its words
    records: int  # that hold at least two of its words


PARAMETERS = Document(Parameters)
_CLUSTERS = Document(tuple[Cluster, ...])
_VARIANTS = Document(Variants)


@dataclass(frozen=True)
class Model:
    lexicon: Lexicon
    clusters: tuple[Cluster, ...]
    cooccurring: RankedRows  # for each word, those that share a cluster with it, best first
    records: TrainingRecords
    thesaurus: Thesaurus
    variants: Variants
    rules: Rules
    parameters: Parameters = field(default_factory=Parameters)
    version: str = ""  # empty until it is stored

    def save(self, folder: Path) -> None:
        LEXICON.write(folder / "lexicon.json", self.lexicon)
        _CLUSTERS.write(folder / "clusters.json", self.clusters)
        self.cooccurring.save(folder, "cooccurring")
        self.records.save(folder)
        THESAURUS.write(folder / "thesaurus.json", self.thesaurus)
        _VARIANTS.write(folder / "variants.json", self.variants)
        RULES.write(folder / RULES_FILE, self.rules)
        PARAMETERS.write(folder / PARAMETERS_FILE, self.parameters)

    @classmethod
    def load(cls, folder: Path) -> "Model":
        lexicon, parameters = LEXICON.read(folder / "lexicon.json"), folder / PARAMETERS_FILE
        if (folder / "records.json").exists():
            cooccurring = RankedRows.load(folder, "cooccurring")
            records = TrainingRecords.load(folder)
            variants = _VARIANTS.read(folder / "variants.json")
        else:
            cooccurring = RankedRows.load(folder, "mates")
            records = TrainingRecords.from_format_1(folder, lexicon.records)
            variants = Variants()
        return cls(
            lexicon,
            _CLUSTERS.read(folder / "clusters.json"),
            cooccurring,
            records,
            THESAURUS.read(folder / "thesaurus.json"),
            variants,
            RULES.read(folder / RULES_FILE),
            PARAMETERS.read(parameters) if parameters.exists() else Parameters(),
            version=folder.name,
        )
