import os
import sys

import pytest

from sceneparts.errors import InputError
from sceneparts.images.positions import Position, read_positions
from sceneparts.images.spelling import Names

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


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("lat,lon", "-0.51,-70.66"),
        ("lat,lon", "'-5.1E-1,−70.66°"),
        ("lat,lon", "0°30.6'S,70°39.6'W"),
        ("lat,lon", "-0°30′36″,W 70º 39’ 36''"),
        ("lat,lon", "-0:30:36,70 39 36 west"),
        ("lat,lon", '"0,51 S","70°39\'36,0""W"'),
        ("lat,N/S,lon,E/W", "0.51,S,70.66,W"),
        ("Latitude (°S),Longitude (deg W)", "0.51,70.66"),
        ("Latitude (°N),Longitude (d m s)", "-0.51,-70 39 36"),
        ("lat [rad],lon [rad]", "-0.00890117918517,-1.2332496495"),
        ("Y (deg),X (deg)", "-0.51,-70.66"),
        ("Y,X", "-0.51°,-70.66°"),
    ],
)
def test_angles_however_they_are_written(tmp_path, header, cells):
    ((_, position),) = positions(tmp_path, f"file,{header}\na,{cells}")
    assert position.document() == pytest.approx({"latitude": -0.51, "longitude": -70.66})


@pytest.mark.parametrize(
    ("header", "cells", "metres"),
    [
        ("East (km),North (km)", "1.5,-2", (1500, -2000)),
        ("X [ft],Y [ft]", "10.5,100", (3.2004, 30.48)),
        ("X (m),Y", "1.5,2", (1.5, 2)),
        ("Easting (UTM 19S),Northing (in metres)", "1.5,2", (1.5, 2)),
        ("X,Y", "181.5,2", (181.5, 2)),
        ("X,Y", "91.5,92", (91.5, 92)),
        ("X,Y", "30,40", (30, 40)),
        ("X,Y", "2'600'000.5,1 200 000", (2_600_000.5, 1_200_000)),
    ],
)
def test_lengths_become_metres(tmp_path, header, cells, metres):
    ((_, position),) = positions(tmp_path, f"file,{header}\na,{cells}")
    assert (position.east, position.north) == pytest.approx(metres)


@pytest.mark.parametrize("header", ["lat,lon", "north,east"])
def test_words_for_nothing_are_blanks(tmp_path, header):
    rows = "".join(f"b,{word},{word}\n" for word in ("NaN", "n/a", "#N/A", "NA", "NULL", "None", "-"))
    assert [(name, at.xy) for name, at in positions(tmp_path, f"file,{header}\n{rows}a,1,2")] == [
        ("a", (2, 1))
    ]


def test_notes_may_hold_line_breaks_and_any_bytes(tmp_path):
    text = 'file,east,north,note\na,1,2,"café,\n""shut""\0"\n"b" ,3,4,12" pipe\n'
    assert [name for name, _ in positions(tmp_path, text.encode("cp1252"))] == ["a", "b"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' names are always Unicode")
def test_a_name_that_is_not_utf8_on_disk_either_is_kept(tmp_path):
    (tmp_path / (name := os.fsdecode(b"caf\xe9.jpg"))).touch()
    assert positions(tmp_path, b"file,east,north\ncaf\xe9.jpg,1,2")[0][0] == name


@pytest.mark.parametrize(
    "cells",
    [  # As ExifTool 12.57 writes them: plainly, with -n, and with -n -a -gps:all.
        '"33 deg 27\' 0.00"" S",South,"70 deg 39\' 36.00"" W",West',
        "-33.45,S,-70.66,W",
        "33.45,S,70.66,W",
    ],
)
def test_exiftools_table(tmp_path, cells):
    header = "SourceFile,FileName,GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef"
    others = "./1.jpg,1.jpg,,,,\n./2.jpg,2.jpg,0,N,0,E\n./3.jpg,3.jpg,undef,Unknown (),undef,Unknown ()"
    ((name, position),) = positions(tmp_path, f"{header}\n./chile/1.jpg,1.jpg,{cells}\n{others}")
    assert (name, position.xy) == ("./chile/1.jpg", pytest.approx((-70.66, -33.45)))


def test_degrees_are_never_thousands(tmp_path):
    assert positions(tmp_path, "name;lon;lat\na;-1,125;51,507") == [
        ("a", Position(latitude=51.507, longitude=-1.125))
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file;x;y\na;1,234;5", "Line 2 .* decimals or thousands"),
        ("file,x,y\na,1,2\nb,1,5,2,5", "Line 3 .* more cells"),
        ("file,x,y\na,inf,2", "Line 2 .* where a number belongs"),
        ("file,east,north\na,5 3.2,2", "Line 2 .* '5 3.2' where a number belongs"),
        ("file,x,y\na,nan,2", "Line 2 .* lacks"),
        ("file,X,Y\na,13,55\nb,13.1954,55.6982", "Line 3 .* X 13.1954 and Y 55.6982, .* degrees or metres"),
        ("file,X,Y\na,35.68,139.69", "Line 2 .* degrees or metres"),
        ("file,X (lat),Y (lon)\na,35.68,39.69", r"X \(lat\), .* latitude and longitude"),
        ("file,X (px),Y (px)\na,350,390", r"X \(px\), .* metres"),
        ("file,East (km),North\na,1,2", "header North, which lacks a unit"),
        ('file,east,north\na,1,2\n"b,3,4', "Line 3 .* quote open"),
        ("file,lat,lon\na,5°61',2", "Line 2 .* latitude 5°61'; write it as"),
        ("file,lat,lon\na,5.5°3',2", "Line 2 .* latitude 5.5°3'; write it as"),
        ("file,lat,lon\na,53.2',2", "Line 2 .* latitude 53.2'; write it as"),
        ("file,lat,lon\na,5.3.2,2", "Line 2 .* latitude 5.3.2; write it as"),
        ("file,lat,lon\na,5E,2N", "Line 2 .* longitude 2N; make it either east or west"),
        ("file,lat,lat_ref,lon\na,-5,N,2", "Line 2 .* latitude -5 N; make it either north or south"),
        ('file,east,north,note\na,1,2,"big\nb,3,4\nc,5,6', 'Line 2 .* quote open in a,1,2,"big;'),
        ('file,east,north\n"a,1,2\nb,3,4\n"c",5,6\n', "Line 2 .* quote open"),
        ('file,east,north,note\na,1,2,"\nb,3,4,"\nc,5,6,\n', "Line 2 .* quote open"),
        pytest.param('file,east,north\n"a,1,2\n' + "b,3,4\n" * 30_000, "Line 2 .* quote open", id="long"),
        ("file;east;north\na;1;2\ncafé.jpg;3;4".encode("cp1252"), r"Line 3 .* caf\?.jpg, .* CSV UTF-8"),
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

    def find(text, table):
        return names.find_all([text], table)[text]

    for text in ("day/1.jpg", "day\\1.jpg", "./DAY/1.JPG", day):
        assert find(text, table) == day
    assert find("1.jpg", tmp_path / "night" / "table.csv") == night
    assert (find("e\u0301.jpg", table), find("key", table)) == (accented, "key")
    assert find("dusk/1.jpg", table) is None
    with pytest.raises(InputError, match="could be"):
        find("1.jpg", table)
