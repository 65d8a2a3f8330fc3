"""Settings of each stage of part learning. The defaults are the paper's."""

from dataclasses import dataclass

from sceneparts.errors import SettingsError
from sceneparts.features.learned.weights import BackboneSettings
from sceneparts.features.pyramid import GridSettings
from sceneparts.geometry import LAYOUTS
from sceneparts.settings import setting


@dataclass(frozen=True)
class SeedingSettings:
    method: str = setting("superpixels", "Where seeds are placed.", choices=("superpixels", "random"))
    sigma: float = setting(0.5, "Blur before segmenting, in pixels.", most=20)
    k: float = setting(200.0, "Larger values give larger superpixels.")
    min_size: int = setting(20, "Smaller superpixels merge into a neighbour.", most=10**6)
    min_area: int = setting(500, "The smallest superpixel that gives a seed, in pixels.", least=1)
    max_area: int = setting(1500, "The largest superpixel that gives a seed, in pixels.", least=1)
    min_gradient: float = setting(0.01, "The least mean gradient of such a superpixel.", most=1)
    per_class: int = setting(0, "The most seeds for a class; 0 for no limit.")

    def __post_init__(self) -> None:
        if self.min_area > self.max_area:
            raise SettingsError("Setting seeding.min_area is above seeding.max_area; lower it.")


@dataclass(frozen=True)
class BackgroundSettings:
    blocks: int = setting(620_000, "Random blocks behind the background's mean and covariance.", least=100)
    ridge: float = setting(0.01, "Added to the covariance's diagonal.", least=1e-6)
    stationary: bool = setting(False, "Covariance depends only on the offset between two cells.")
    standardise: bool = setting(False, "Scores are in standard deviations above the background.")


@dataclass(frozen=True)
class ExpansionSettings:
    rounds: int = setting(10, "Rounds of mining and refitting.", most=100)
    exemplars: int = setting(10, "Exemplars added in each round.", least=1, most=1000)
    photos: int = setting(64, "The most photos of a class that are mined.", least=1)


@dataclass(frozen=True)
class SelectionSettings:
    share: float = setting(0.2, "Share of each class kept for validation.", least=0.01, most=0.9)
    photos: int = setting(16, "The most validation photos of a class.", least=1)
    rank: float = setting(
        2.0, "Entropy is summed up to this rank per validation photo of a class.", least=0.1, most=100
    )
    stages: int = setting(3, "Stages of the race; 1 scores every candidate on every photo.", least=1, most=8)
    first_photos: int = setting(
        0, "A race gets more stages while its first keeps this many photos; 0 for no more."
    )
    survivors: float = setting(0.3, "Share of candidates that pass each stage.", least=0.01, most=1)
    duplicate_cosine: float = setting(
        0.9, "A race skips a round's detector this close to one that it has.", most=1
    )
    max_cosine: float = setting(0.5, "A part is skipped if it is closer than this to a better one.", most=1)

    def stages_for(self, photos: int) -> int:
        """Each stage sees twice the validation photos of the one before, and the last sees them all."""
        if self.stages == 1 or not self.first_photos:
            return self.stages
        return max(self.stages, (photos // self.first_photos).bit_length())


@dataclass(frozen=True)
class BankSettings:
    per_class: int = setting(50, "Parts kept for each class.", least=1, most=2000)
    block: int = setting(8, "Cells along a part's side.", least=1, most=16)
    regions: str = setting("1x1+2x2", "The grids over which scores are max-pooled.", choices=LAYOUTS)
    mirror: bool = setting(False, "Average a photo's pooled scores with those of its mirror image.")


@dataclass(frozen=True)
class PartsSettings:
    grid: GridSettings = GridSettings()
    backbone: BackboneSettings = BackboneSettings()
    seeding: SeedingSettings = SeedingSettings()
    background: BackgroundSettings = BackgroundSettings()
    expansion: ExpansionSettings = ExpansionSettings()
    selection: SelectionSettings = SelectionSettings()
    parts: BankSettings = BankSettings()
