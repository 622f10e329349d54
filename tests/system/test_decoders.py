"""The decoders on their own. The files in tests/data/media were made with FFmpeg and heif-enc."""

import io
import struct
import subprocess
import wave
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from harness import BUILD, ROOT
from PIL import Image, ImageCms, ImageDraw, ImageFont, ImageOps

MEDIA = ROOT / "tests/data/media"
TYPES = ["text", "picture", "figure", "frame", "sound", "unread", "refusal", "needs_sight", "end"]
RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def decode(format, contents, pictures=8, frames=4, seconds=600, hears=1):
    """The records of src/media/decoding.h, by type."""
    by_vips = format == "image" and not contents.startswith(b"BM")
    program = "document" if format[0] == "." else "picture" if by_vips else "recording"
    arguments = map(str, (format, 32768, pictures, frames, seconds, hears, 1))
    command = [BUILD / f"sayso-decode-{program}", *arguments]
    output = io.BytesIO(subprocess.check_output(command, input=contents))
    found = {name: [] for name in [*TYPES, "seconds"]}
    while head := output.read(32):
        type, size, width, second = struct.unpack("4q", head)
        name, value = TYPES[type], output.read(size)
        if name in ("picture", "figure", "frame"):
            found[name].append(np.frombuffer(value, np.uint8).reshape(-1, width, 3))
            found["seconds"].append(second)
        else:
            found[name].append(np.frombuffer(value, "f4") if name == "sound" else value.decode())
    return SimpleNamespace(**found)


def refusal(*arguments, **order):
    (message,) = decode(*arguments, **order).refusal
    return message


def picture(contents):
    decoded = decode("image", contents)
    assert decoded.end, decoded.refusal
    (pixels,) = decoded.picture
    return pixels


def saved(image, format, **options):
    out = io.BytesIO()
    image.save(out, format, **options)
    return out.getvalue()


def media(name):
    return (MEDIA / name).read_bytes()


def noise(mode="RGB"):
    values = np.random.default_rng(1).integers(0, 256, (61, 97, 3), np.uint8)
    return Image.fromarray(values).convert(mode)


def quarters(size=(96, 64)):
    return Image.fromarray(np.uint8([[RED, GREEN], [BLUE, WHITE]])).resize(size, Image.NEAREST)


def corners(pixels):
    height, width, _ = pixels.shape
    return pixels[height // 4 :: height // 2, width // 4 :: width // 2].reshape(4, 3).astype(int)


def page_saying(text):
    page = Image.new("L", (850, 1100), 250)
    ImageDraw.Draw(page).multiline_text((70, 90), text, 20, ImageFont.load_default(64), spacing=40)
    return page


def scan(*texts):
    first, *others = map(page_saying, texts)
    return saved(first, "PDF", save_all=True, append_images=others, resolution=100)


def wav(samples, rate):
    out = io.BytesIO()
    with wave.open(out, "wb") as file:
        file.setparams((samples.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
    return out.getvalue()


def png_of_size(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    small = saved(noise("L"), "PNG")
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


FORMATS = ["PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF"]


@pytest.mark.parametrize(
    ("format", "mode"),
    [(format, "RGB") for format in FORMATS]
    + [("PNG", "L"), ("PNG", "P"), ("JPEG", "L"), ("TIFF", "1"), ("BMP", "P")],
)
def test_a_picture_has_the_pixels_that_pillow_gives_transformers(format, mode):
    contents = saved(noise(mode), format)
    assert np.array_equal(picture(contents), Image.open(io.BytesIO(contents)).convert("RGB"))


@pytest.mark.parametrize(("format", "orientation"), [("JPEG", 3), ("JPEG", 5), ("WEBP", 6)])
def test_photos_are_turned_upright(format, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    contents = saved(noise(), format, exif=exif)
    assert np.array_equal(
        picture(contents), ImageOps.exif_transpose(Image.open(io.BytesIO(contents)))
    )


def test_transparency_and_sixteen_bits():
    for mode, format in [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "TIFF")]:
        image = Image.new(mode, (3, 1), "black")
        image.putalpha(Image.fromarray(np.uint8([[0, 51, 255]])))
        assert picture(saved(image, format))[0].tolist() == [[255] * 3, [204] * 3, [0] * 3]
    deep = Image.fromarray(np.uint16([[0, 100 * 257, 65535]]))
    assert picture(saved(deep, "PNG"))[0].tolist() == [[0] * 3, [100] * 3, [255] * 3]


def test_colours_come_in_srgb():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"????").replace(b"gXYZ", b"rXYZ").replace(b"????", b"gXYZ")
    tagged = picture(saved(quarters(), "PNG", icc_profile=swapped))
    assert corners(tagged) == pytest.approx(np.array([GREEN, RED, BLUE, WHITE]), abs=1)
    # Inks cannot reach a screen's colours, so only the hues are compared.
    for mode, format, white in [("CMYK", "JPEG", 255), ("LAB", "TIFF", 254)]:  # as libvips rounds
        hues = corners(picture(saved(quarters().convert(mode), format)))
        assert hues[:3].argmax(1).tolist() == [0, 1, 2] and hues[3].min() >= white
    heic = corners(picture(media("quarters.heic")))
    assert heic == pytest.approx(np.array([RED, GREEN, BLUE, WHITE]), abs=3)


def test_only_large_photos_are_shrunk():
    assert picture(saved(quarters((4096, 1024)), "JPEG")).shape == (1024, 4096, 3)
    large = picture(saved(quarters((8192, 2048)), "JPEG"))
    assert large.shape == (1024, 4096, 3)
    assert corners(large) == pytest.approx(np.array([RED, GREEN, BLUE, WHITE]), abs=3)


def test_a_tiff_has_pages_and_an_animation_a_warning():
    more = {"save_all": True, "append_images": [quarters().rotate(180)]}
    pages = decode("image", saved(quarters(), "TIFF", **more)).picture
    assert [tuple(page[0, 0]) for page in pages] == [RED, WHITE]
    for format in ("GIF", "PNG"):
        unread = decode("image", saved(quarters(), format, **more)).unread
        assert unread == ["all but one of its frames"]


@pytest.mark.parametrize("format", [*FORMATS, "HEIC"])
def test_cut_off_pictures(format):
    whole = media("quarters.heic") if format == "HEIC" else saved(noise(), format)
    for length in (len(whole) // 2, len(whole) - 40):
        assert "cut off" in refusal("image", whole[:length])


def test_bad_pictures():
    whole = saved(noise(), "JPEG")
    assert "cut off" in refusal("image", whole[: len(whole) // 2] + whole[-2:])
    assert "60000 by 60000" in refusal("image", png_of_size(60000, 60000))
    bitmap = saved(noise(), "BMP")
    assert "too large" in refusal(
        "image", bitmap[:18] + struct.pack("2i", 9000, 9000) + bitmap[26:]
    )
    svg = f'<svg xmlns="http://www.w3.org/2000/svg"><image href="{MEDIA}/red.png"/></svg>'
    for other in (svg.encode(), scan("a"), saved(noise(), "PPM")):
        assert "is no PNG" in refusal("image", other)


def lit_lamp(frame):
    return "red" if frame[84, 96, 0] > 200 else "green" if frame[300, 96, 1] > 200 else None


@pytest.mark.parametrize("name", ["lamps.mp4", "lamps.mkv", "lamps.avi", "lamps.webm"])
def test_frames_are_those_of_their_times(name):
    """Red for four seconds, then green for four. The WebM states no duration, as browsers' do."""
    for most, seconds in [(4, [1, 3, 5, 7]), (32, list(range(8)))]:
        video = decode("video", media(name), frames=most)
        assert video.seconds == seconds, video.refusal
        assert [lit_lamp(frame) for frame in video.frame] == [
            "red" if second < 4 else "green" for second in seconds
        ]


def test_a_phones_video_is_turned_upright():
    (frame,) = decode("video", media("turned.mov")).frame
    assert frame.shape == (96, 64, 3)
    assert corners(frame) == pytest.approx(np.array([BLUE, RED, WHITE, GREEN]), abs=3)


def pitch_of(samples):
    return np.abs(np.fft.rfft(samples[:16000])).argmax()


def test_the_soundtrack_is_heard_or_named():
    assert pitch_of(*decode("video", media("lamps.mp4")).sound) == 440
    deaf = decode("video", media("lamps.mp4"), hears=0)
    assert deaf.unread == ["its soundtrack"] and not deaf.sound
    assert "--max-duration is 7" in refusal("video", media("lamps.mp4"), seconds=7)


@pytest.mark.parametrize("name", ["tone.mp3", "tone.ogg", "tone.flac", "tone.m4a"])
def test_audio_comes_as_one_channel_at_16_khz(name):
    """A second and a half of 440 Hz, at half of full scale."""
    (samples,) = decode("audio", media(name)).sound
    assert len(samples) == pytest.approx(24000, abs=400) and pitch_of(samples) == 440
    assert samples[2000:18000].std() == pytest.approx(0.5 / 2**0.5, rel=0.1)


def test_an_mp3_may_have_other_bytes_in_it():
    padded = decode("audio", media("tone.mp3") + bytes(3000))
    assert pitch_of(*padded.sound) == 440 and padded.unread == ["bytes that are not sound"]


def test_wav_is_exact_also_from_a_pipe():
    values = np.random.default_rng(1).integers(-32768, 32768, (9001, 1))
    whole = wav(values, 16000)
    piped = whole[:4] + b"\xff" * 4 + whole[8:40] + b"\x00\xf0\xff\x7f" + whole[44:]
    for contents in (whole, piped):
        assert np.array_equal(*decode("audio", contents).sound, values[:, 0] / 32768)
    assert "cut off" in refusal("audio", whole[:9000])


@pytest.mark.parametrize(
    "path", [*MEDIA.glob("lamps.*"), *MEDIA.glob("t*")], ids=lambda path: path.name
)
def test_cut_off_recordings(path):
    whole = path.read_bytes()
    format = "audio" if path.stem == "tone" else "video"
    assert "cut off" in refusal(format, whole[: len(whole) * 2 // 3])


def test_a_recording_cannot_point_elsewhere():
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:8,\n{MEDIA}/lamps.mp4\n#EXT-X-ENDLIST\n"
    assert "is no MP4" in refusal("video", playlist.encode())
    assert "is no MP3" in refusal("audio", f"ffconcat version 1.0\nfile {MEDIA}/tone.mp3".encode())
    assert "no sound" in refusal("audio", media("lamps.mkv"))
    assert "no pictures" in refusal("video", media("tone.m4a"))


def test_scans_and_figures_are_rendered_for_a_model_that_sees():
    documents = ROOT / "tests/data/documents"
    mixed = decode(".pdf", (documents / "mixed.pdf").read_bytes())
    assert len(mixed.picture) == 1 and mixed.text[0].startswith("Page 1:")
    assert mixed.text[0].endswith("Page 2:") and max(mixed.picture[0].shape) == 1600
    policy = decode(".pdf", (documents / "policy.pdf").read_bytes())
    assert len(policy.figure) == 1 and not policy.unread and "Refund policy" in policy.text[0]
    coloured = corners(*decode(".pdf", saved(quarters(), "PDF")).picture)
    assert coloured == pytest.approx(np.array([RED, GREEN, BLUE, WHITE]), abs=3)
    assert "--max-images" in refusal(".pdf", scan("a", "b"), pictures=1)


def test_pdf_comments_and_check_boxes():
    box = "/Subtype/Widget/FT/Btn/Rect[9 9 19 19]/AP<</N<</Yes 4 0 R/Off 4 0 R>>>>"
    stream = "BT /F 12 Tf 50 700 Td (Pay 30) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[5 0 R 6 0 R]>>>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Annots[5 0 R 6 0 R 7 0 R"
        " 8 0 R]/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        f"<<{box}/T(c1)/TU(I agree)/V/Yes/AS/Yes>>",
        f"<<{box}/T(Urgent)/V/Off/AS/Off>>",
        "<</Subtype/Text/Rect[9 99 29 119]/Contents(Make it 14)>>",
        "<</Subtype/StrikeOut/Rect[74 697 88 710]/QuadPoints[74 710 88 710 74 697 88 697]>>",
    ]
    body = "".join(f"{i} 0 obj\n{text}\nendobj\n" for i, text in enumerate(objects, 1))
    text = decode(".pdf", f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()).text
    assert text[0].split("\n") == [
        "Pay 30",
        "Check box I agree: ticked",
        "Check box Urgent: not ticked",
        "Comment: Make it 14",
        "Struck out: 30",
    ]
