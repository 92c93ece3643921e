"""The study's work, as units of the store. Each is a thin wrapper round a plain function."""

from dataclasses import dataclass

from tabchameleon.progress import Advance
from tabchameleon.records import Record
from tabchameleon.study.sites.methods.networks import AlignerRecipe, Network
from tabchameleon.study.sites.methods.sources import SharedColumns
from tabchameleon.study.units import Data, Load, Unit
from tabchameleon.validation.assessing import assess
from tabchameleon.validation.drawing import Draw, draws
from tabchameleon.validation.family import Site
from tabchameleon.validation.methods.method import Competitor
from tabchameleon.validation.scoring import CannotError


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


def prior_of(
    method: Competitor, sources: tuple[Data, ...], shared: SharedColumns, seed: int
) -> Combining | MetaTraining:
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
    prior: Combining | MetaTraining | None
    true_map: Data | None
    sources: tuple[str, ...]

    @property
    def cost(self) -> float:
        return self.method.fit_seconds * (self.drawing.draws if self.drawing.labels else 1)

    def compute(self, load: Load, advance: Advance) -> Record:
        stored = load(self.drawing)
        drawn = [
            Draw(stored.arrays[f"labelled/{number}"], stored.arrays[f"scored/{number}"])
            for number in range(stored.meta["draws"])
        ]
        predict = self.method.predictor(load(self.prior) if self.prior else Record())
        true_map = load(self.true_map).meta["concepts"] if self.true_map else None
        site = Site.from_record(load(self.site))
        return Record(assess(predict, site, drawn, self.drawing.seed, true_map, self.sources))
