"""Learn the vocabularies that ship with the default preset: python scripts/make_vocabulary.py

The photos come with scikit-image, which lists each as CC0, public domain or free of known
restrictions. An index keeps its own copy of its vocabulary, so running this changes no index.
"""

from importlib import resources
from pathlib import Path

from sceneparts.features.learned.pretrained import backbone_for
from sceneparts.images import as_photo
from sceneparts.retrieve.settings import place_settings
from sceneparts.retrieve.vocabulary import learn_vocabulary, shipped_name
from sceneparts.runtime.execution import Run

PHOTOS = ("astronaut.png", "brick.png", "camera.png", "chelsea.png", "coffee.png", "coins.png", "rocket.jpg")
DESTINATION = Path(__file__).parents[1] / "src" / "sceneparts" / "retrieve" / "vocabularies"


def main() -> None:
    settings = place_settings("default").stored
    photos = [as_photo(str(resources.files("skimage.data") / name)) for name in PHOTOS]
    photos += [photo.mirror() for photo in photos]
    for bag_of_words in (False, True):
        vocabulary = learn_vocabulary(
            photos,
            settings.features,
            backbone_for(settings.backbone, "cpu"),
            settings.vocabulary,
            bag_of_words,
            Run(),
        )
        (DESTINATION / shipped_name(bag_of_words)).write_bytes(vocabulary.to_bytes())


if __name__ == "__main__":
    main()
