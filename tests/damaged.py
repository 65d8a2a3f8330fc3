"""PIL images that open but give no pixels."""

import io

from PIL import Image


def cut_off(pixels, form="JPEG"):
    Image.fromarray(pixels).save(whole := io.BytesIO(), form)
    return Image.open(io.BytesIO(whole.getvalue()[: whole.tell() // 2]))


def closed(pixels, form="JPEG"):
    Image.fromarray(pixels).save(whole := io.BytesIO(), form)
    with Image.open(whole) as image:
        return image
