import pytest
from made_media import save_scenes
from quick import QUICK

from sceneparts import SceneClassifier
from sceneparts.demo.scenes import draw_scenes


@pytest.fixture(scope="package")
def training():
    scenes = draw_scenes(12, seed=0)
    return [scene.image for scene in scenes], [scene.label for scene in scenes]


@pytest.fixture(scope="package")
def unseen():
    return draw_scenes(5, seed=1)


@pytest.fixture(scope="package")
def classifier(training):
    return SceneClassifier(settings=QUICK).fit(*training)


@pytest.fixture(scope="package")
def folders(tmp_path_factory, classifier, unseen):
    """Holds train/, test/ and a saved model."""
    root = tmp_path_factory.mktemp("scenes")
    save_scenes(draw_scenes(6, seed=0), root / "train")
    save_scenes(unseen, root / "test")
    classifier.save(root / "model")
    return root
