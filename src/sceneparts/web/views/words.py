"""The photos that fit a description; with none, how to begin."""

import shlex

from fastapi import APIRouter

from sceneparts.report.place_views import words_headline
from sceneparts.web.rendering import Here
from sceneparts.web.searching import MOST_MATCHES, Scope, Top
from sceneparts.web.served import warnings_kept

router = APIRouter()


@router.get("/words")
async def words(here: Here, scope: Scope, text: str = "", top: Top = 24) -> str:
    def answer() -> str:
        index = scope.catalogue.index
        if not index.settings.stored.language.weights:
            return here.render("words_absent.html", path=shlex.quote(str(index.path.absolute())))
        with warnings_kept() as warnings:
            result = scope.search_text(text, top) if text.strip() else None
        return here.render(
            "by_words.html",
            result=result,
            headline=result and words_headline(result),
            catalogue=scope.catalogue,
            top=top,
            most=MOST_MATCHES,
            warnings=warnings,
        )

    return await here.served.work(answer)
