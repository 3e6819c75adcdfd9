"""Pictures, upright and at a size that models take."""

import io

from PIL import Image, ImageOps, UnidentifiedImageError

from yologate.features.documents.jobs import JobResult, ReadJob
from yologate.features.documents.paging import DocumentPage, read_pages
from yologate.protocol.errors import YologateError
from yologate.protocol.model import Picture
from yologate.text.translation import tr

LONGEST_SIDE = 1568
MAX_PIXELS = 120_000_000
MAX_PNG_BYTES = 400_000
FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP"]


def encoded(image: Image.Image) -> Picture:
    """PNG keeps small print sharp, and JPEG keeps a photograph small. Neither gets the original's metadata."""
    image.info.clear()
    image.save(png := io.BytesIO(), "PNG", compress_level=3)
    if png.tell() <= MAX_PNG_BYTES:
        return Picture("image/png", png.getvalue())
    image.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return Picture("image/jpeg", jpeg.getvalue())


def _scaled(image: Image.Image) -> Image.Image:
    image.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda level: level / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image = ImageOps.exif_transpose(image)
    paper = Image.new("RGB", image.size, "white")
    paper.paste(image, mask=image if image.mode == "RGBA" else None)
    return paper


def read_picture(job: ReadJob) -> JobResult:
    formats = FORMATS
    if job.data[4:8] == b"ftyp":
        import pi_heif

        pi_heif.register_heif_opener()
        formats = ["AVIF", "HEIF"]
    # Checked below, for each page.
    Image.MAX_IMAGE_PIXELS = None
    try:
        image = Image.open(io.BytesIO(job.data), formats=formats)
    except UnidentifiedImageError:
        raise ValueError(tr("its header cannot be read")) from None
    count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1

    def load(number: int) -> DocumentPage:
        image.seek(number - 1 if count > 1 else image.tell())
        if image.width * image.height > MAX_PIXELS:
            raise YologateError(
                tr("{path} is too large: it has more than {limit} pixels.", path=job.name, limit=f"{MAX_PIXELS:,}")
            )
        heading = f"[Picture {number} of {count}, {image.width} x {image.height} pixels]"
        return DocumentPage(heading, picture=lambda: encoded(_scaled(image)))

    return read_pages(job, count, load)
