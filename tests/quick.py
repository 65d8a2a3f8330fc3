"""Small settings, so that tests can train many models."""

QUICK = {
    "seeding.per_class": 32,
    "background.blocks": 3000,
    "expansion.rounds": 3,
    "expansion.exemplars": 3,
    "parts.per_class": 5,
    "sift.pixels": 20_000,
    "sift.samples": 5000,
    "words.count": 40,
    "fisher.gaussians": 8,
    "fisher.dimensions": 16,
    "colour.gaussians": 8,
    "colour.pixels": 10_000,
    "blocks.gaussians": 8,
    "blocks.pixels": 10_000,
}
TINY = {**QUICK, "grid.pixels": 20_000, "parts.block": 4, "seeding.min_area": 60}


def as_options(settings):
    return [f"--set={name}={value}" for name, value in settings.items()]
