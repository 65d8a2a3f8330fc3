import pytest

from sceneparts.errors import InputError
from sceneparts.images.positions import Position, read_positions
from sceneparts.retrieve.names import Names

FLAT = [("a, b.jpg", Position(east=695720.5, north=-12.25)), ("é.jpg", Position(east=3, north=1500.125))]


def positions(tmp_path, text):
    (path := tmp_path / "positions.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_positions(path)


@pytest.mark.parametrize(
    "text",
    [
        'file,east,north\n"a, b.jpg",695720.5,-12.25\né.jpg,3,1500.125',
        '\ufefffile,east,north\r\n"a, b.jpg", 695720.5, -12.25\r\n\r\n,,\r\né.jpg,3,1500.125\r\nx.jpg,,\r\n',
        "Survey, May\n\nFile;UTM East;UTM North\na, b.jpg;695720,5;-12,25\né.jpg;3;1500,125\n",
        "Northing (m)\tnote\tImage\tEasting (m)\n−12.25\t\ta, b.jpg\t6.957205e5\n1 500.125\tx\té.jpg\t3\n",
        'file,x,y\n"a, b.jpg","695,720.5",-12.25\né.jpg,3,"1,500.125"\n',
        "file;x;y\ra, b.jpg;695.720,5;-12,25\ré.jpg;3;1.500,125\r",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert positions(tmp_path, text) == FLAT


def test_degrees_are_never_thousands(tmp_path):
    assert positions(tmp_path, "name;lon;lat\na;-1,125;51,507") == [
        ("a", Position(latitude=51.507, longitude=-1.125))
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file;x;y\na;1,234;5", "Line 2 .* decimals or thousands"),
        ("file,x,y\na,1,2\nb,1,5,2,5", "Line 3 .* more cells"),
        ("file,x,y\na,nan,2", "Line 2 .* where a number belongs"),
        ("file,x,y\na,1,", "Line 2 .* lacks"),
        ("file,lat,lon\na,95,2", "Line 2 .* latitude 95"),
        ("file,x,x,y\na,1,2,3", "more than one column"),
        ("a,1,2", "no header"),
        ("file,x,y\na,1,2".encode("utf-16"), "UTF-8"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        positions(tmp_path, text)


def test_names_are_found_however_they_are_spelt(tmp_path):
    day, night, accented = (str(tmp_path / name) for name in ("day/1.jpg", "night/1.jpg", "day/é.jpg"))
    names, table = Names([day, night, accented, "key"]), tmp_path / "table.csv"
    for text in ("day/1.jpg", "day\\1.jpg", "./DAY/1.JPG", day):
        assert names.find(text, table) == day
    assert names.find("1.jpg", tmp_path / "night" / "table.csv") == night
    assert (names.find("e\u0301.jpg", table), names.find("key", table)) == (accented, "key")
    assert names.find("dusk/1.jpg", table) is None
    with pytest.raises(InputError, match="could be"):
        names.find("1.jpg", table)
