"""The study's work, as units of the store. Each is a thin wrapper round a plain function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from tabchameleon.progress import Advance
from tabchameleon.records import Record
from tabchameleon.study.sites.bundles import bundled, unbundled
from tabchameleon.study.sites.methods.networks import AlignerRecipe, Network
from tabchameleon.study.sites.methods.own import SiteMethod, gathered
from tabchameleon.study.sites.methods.sources import SharedColumns
from tabchameleon.study.sites.methods.told import Told
from tabchameleon.study.units import Data, Load, Unit
from tabchameleon.validation.assessing import assess, unanswered
from tabchameleon.validation.drawing import Draw, draws
from tabchameleon.validation.family import Site, TrueMap
from tabchameleon.validation.meaning import Meaning, TrueValues
from tabchameleon.validation.methods.method import Competitor
from tabchameleon.validation.scoring import Answer, CannotError, Question


@dataclass(frozen=True)
class Drawing(Unit):
    """One seed's draws at a site, which every method is given."""

    kind = "site_draws"
    site: Data
    labels: int
    seed: int
    draws: int
    development: bool

    def compute(self, load: Load, advance: Advance) -> Record:
        drawn = draws(Site.from_record(load(self.site)), self.labels, self.seed, self.draws, self.development)
        return draws_record(drawn)


def draws_record(drawn: Sequence[Draw]) -> Record:
    arrays = {f"labelled/{number}": one.labelled for number, one in enumerate(drawn)}
    arrays |= {f"scored/{number}": one.scored for number, one in enumerate(drawn)}
    return Record({"draws": len(drawn)}, {name: rows.astype("int32") for name, rows in arrays.items()})


@dataclass(frozen=True)
class Learning(Unit):
    """What a method keeps of one source. It serves every other site of the family."""

    kind = "site_source"
    source: Data
    method: Competitor

    @property
    def cost(self) -> float:
        return 5 * self.method.fit_seconds

    def compute(self, load: Load, advance: Advance) -> Record:
        return self.method.learn(Site.from_record(load(self.source)))


@dataclass(frozen=True)
class Combining(Unit):
    """A site's prior, from all its sources. It serves every label count and seed."""

    kind = "site_prior"
    sources: tuple[Learning, ...]
    method: Competitor

    @property
    def cost(self) -> float:
        return self.method.fit_seconds

    def compute(self, load: Load, advance: Advance) -> Record:
        return self.method.combine([load(source) for source in self.sources])


@dataclass(frozen=True)
class Reordering(Unit):
    """The paper's aligner, taught which of the sources' columns hold one quantity."""

    kind = "site_aligner"
    sources: tuple[Data, ...]
    shared: SharedColumns
    recipe: AlignerRecipe
    seed: int

    @property
    def cost(self) -> float:
        return self.recipe.pretrain.steps * (1e-5 if self.recipe.engine == "fused" else 3e-4)

    def compute(self, load: Load, advance: Advance) -> Record:
        sites = [Site.from_record(load(source)) for source in self.sources]
        try:
            return self.recipe.reorder(sites, self.shared, self.seed)
        except CannotError as reason:
            return Record({"cannot": str(reason)})


@dataclass(frozen=True)
class MetaTraining(Unit):
    """Reptile across a site's sources: the prior of one of the paper's networks."""

    kind = "site_network"
    sources: tuple[Data, ...]
    method: Network
    aligner: Reordering | None
    seed: int

    @property
    def cost(self) -> float:
        return self.method.meta.steps * (3e-4 if self.method.engine == "fused" else 3e-3)

    def compute(self, load: Load, advance: Advance) -> Record:
        aligner = load(self.aligner) if self.aligner else Record()
        if "cannot" in aligner.meta:
            return aligner
        sites = [Site.from_record(load(source)) for source in self.sources]
        try:
            return self.method.meta_train(sites, aligner, self.seed)
        except CannotError as reason:
            return Record({"cannot": str(reason)})


@dataclass(frozen=True)
class Gathering(Unit):
    """A site's sources for users' methods. Those that have no `train` all share one."""

    kind = "site_sources"
    sources: tuple[Data, ...]
    method: SiteMethod | None

    @property
    def cost(self) -> float:
        return 10 * self.method.fit_seconds if self.method else 0.05

    def compute(self, load: Load, advance: Advance) -> Record:
        if self.method:
            self.method.check_code()
        return gathered([Site.from_record(load(source)) for source in self.sources], self.method)


@dataclass(frozen=True)
class Briefing(Unit):
    """What a reference makes of what it is told about a site. No other unit shows the truth to a method."""

    kind = "site_brief"
    site: Data
    sources: tuple[Data, ...]
    truth: Data | None
    method: Told

    @property
    def cost(self) -> float:
        return 2.0

    def compute(self, load: Load, advance: Advance) -> Record:
        site, *sources = (Site.from_record(load(table)) for table in (self.site, *self.sources))
        try:
            brief = self.method.brief(site, sources, *read_truth(load, self.truth))
        except CannotError as reason:
            return Record({"cannot": str(reason)})
        return bundled(
            [Record({"columns": list(brief.rows)}, {"rows": brief.rows.to_numpy()}), brief.learned]
        )


def truth_record(true_map: TrueMap, values: TrueValues) -> Record:
    """Without values, it has the digest that true maps have always had."""
    meanings = {
        site: {concept: meaning.model_dump(exclude_defaults=True) for concept, meaning in of_site.items()}
        for site, of_site in values.items()
    }
    return Record({"concepts": true_map} | ({"values": meanings} if meanings else {}))


def read_truth(load: Load, truth: Data | None) -> tuple[TrueMap, TrueValues]:
    meta = load(truth).meta if truth else {}
    values = {
        site: {concept: Meaning(**meaning) for concept, meaning in of_site.items()}
        for site, of_site in meta.get("values", {}).items()
    }
    return meta.get("concepts", {}), values


Learned = Combining | MetaTraining | Gathering | Briefing


def prior_of(method: Competitor, sources: tuple[Data, ...], shared: SharedColumns, seed: int) -> Learned:
    if isinstance(method, SiteMethod):
        return Gathering(sources, method if method.trains else None)
    if not isinstance(method, Network):
        return Combining(tuple(Learning(source, method) for source in sources), method)
    aligner = Reordering(sources, shared, method.recipe, seed) if method.recipe else None
    return MetaTraining(sources, method, aligner, seed)


@dataclass(frozen=True)
class Assessing(Unit):
    """A cell. Its true map is read only to score the answers, and never reaches the method."""

    kind = "site_cell"
    site: Data
    drawing: Drawing
    method: Competitor
    prior: Learned | None
    true_map: Data | None
    sources: tuple[str, ...]

    @property
    def cost(self) -> float:
        return self.method.fit_seconds * (self.drawing.draws if self.drawing.labels else 1)

    def compute(self, load: Load, advance: Advance) -> Record:
        return self.assess(load, lambda answer: None)

    def assess(self, load: Load, watch: Callable[[Answer], None]) -> Record:
        """`watch` is shown the answer to each draw."""
        self.method.check_code()
        stored = load(self.drawing)
        drawn = [
            Draw(stored.arrays[f"labelled/{number}"], stored.arrays[f"scored/{number}"])
            for number in range(stored.meta["draws"])
        ]
        site, learned = Site.from_record(load(self.site)), load(self.prior) if self.prior else Record()
        if isinstance(self.prior, Briefing):
            if "cannot" in learned.meta:
                return Record(unanswered(site, drawn, learned.meta["cannot"]))
            table, learned = unbundled(learned)
            site = replace(site, features=pd.DataFrame(table.arrays["rows"], columns=table.meta["columns"]))
        predict, (true_map, values) = self.method.predictor(learned), read_truth(load, self.true_map)

        def watched(question: Question) -> Answer:
            watch(answer := predict(question))
            return answer

        return Record(assess(watched, site, drawn, self.drawing.seed, true_map, self.sources, values))
