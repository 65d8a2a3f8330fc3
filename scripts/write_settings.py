"""Write docs/settings.md from the settings' own declarations."""

from pathlib import Path

from sceneparts.classify.settings import PRESETS as CLASSIFIER_PRESETS
from sceneparts.retrieve.settings import PRESETS as PLACE_PRESETS
from sceneparts.retrieve.settings import place_settings
from sceneparts.settings import fields, flatten

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
INTRODUCTION = """# Settings

Change one with `--set stage.name=value`, or with `settings={"stage.name": value}` in Python.
`sceneparts info` shows those of a saved file. A blank cell is the same as `default`.
`scripts/write_settings.py` writes this page.
"""


def shown(value) -> str:
    return f"`{str(value).lower()}`" if value != "" else ""


def table(title: str, presets: dict) -> str:
    values = [flatten(preset) for preset in presets.values()]
    rows = [["Setting", *(f"`{name}`" for name in presets), "Meaning"], ["---"] * (len(presets) + 2)]
    declared = {name: field for name, _, field in fields(presets["default"])}
    stages = [name.split(".")[0] for name in declared]
    for name, field in sorted(declared.items(), key=lambda item: stages.index(item[0].split(".")[0])):
        default, *others = (preset[name] for preset in values)
        choices = field.metadata["choices"]
        meaning = field.metadata["about"] + (f" One of {', '.join(map(shown, choices))}." if choices else "")
        rows.append([f"`{name}`", shown(default), *(shown(v) * (v != default) for v in others), meaning])
    return f"\n## {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def page() -> str:
    return (
        INTRODUCTION
        + table("Models", CLASSIFIER_PRESETS)
        + table("Indexes", {name: place_settings(name) for name in PLACE_PRESETS})
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
