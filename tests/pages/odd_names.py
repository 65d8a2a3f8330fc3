"""Names that must stay text."""

MARKUP_FILE = "<img src=x onerror=alert(1)>.jpg"
LATIN_1_FILE = "caf\udce9.jpg"
LABELS = {
    "campsite": "<img src=x onerror=alert(2)>",
    "farm": "$\\nonsense$ & co",
    "harbour": "harbour",
    "town": "biblioth\udce8que",
}
