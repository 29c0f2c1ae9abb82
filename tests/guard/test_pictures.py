import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageOps, PngImagePlugin
from PIL.Image import Resampling

from tests.guard.samples import home, noise, saved, screen


def drawn(figure, form="png", **options):
    file = io.BytesIO()
    figure.savefig(file, format=form, **options)
    return file.getvalue()


@pytest.mark.parametrize("form", ["PNG", "JPEG", "GIF", "BMP", "WEBP"])
def test_screenshots_in_each_format(rules, form):
    assert rules(saved(screen(), form)) == ["screenshot"]


@pytest.mark.parametrize("scale", [0.5, 1.5, 2, 3.7])
@pytest.mark.parametrize("method", [Resampling.NEAREST, Resampling.BILINEAR, Resampling.LANCZOS])
def test_scaled_screenshots(rules, scale, method):
    size = round(160 * scale), round(144 * scale)
    assert rules(saved(screen().resize(size, method))) == ["screenshot"]


def test_screens_inside_larger_pictures(rules):
    large = screen().resize((480, 432), Resampling.NEAREST)
    assert rules(saved(ImageOps.expand(large, 20, "navy"))) == ["screenshot"]
    assert rules(saved(Image.fromarray(np.tile(screen(), (1, 3, 1))))) == ["screenshot"]
    assert rules(saved(screen().resize((640, 480), Resampling.NEAREST))) == ["screenshot"]
    assert rules(saved(large.crop((30, 50, 400, 200)))) == ["screenshot"]
    sheet = Image.new("RGB", (324, 144), "red")
    for left in (0, 164):
        sheet.paste(ImageOps.invert(screen()), (left, 0))
    assert rules(saved(sheet)) == ["screenshot"]
    figure = Figure()
    figure.subplots().imshow(screen())
    assert rules(drawn(figure)) == ["screenshot"]


@pytest.mark.parametrize(
    ("inches", "dpi", "panels", "axes"),
    [
        ((6, 4), 72, 1, "on"),
        ((6, 4), 100, 1, "off"),
        ((6.4, 4.8), 200, 1, "on"),
        ((10, 10), 72, 1, "on"),
        ((6.4, 4.8), 100, 2, "on"),
        ((15, 5), 100, 3, "off"),
    ],
)
def test_screens_as_notebooks_plot_them(rules, inches, dpi, panels, axes):
    for picture, wanted in ((screen(), ["screenshot"]), (np.arange(90).reshape(9, 10) % 7, [])):
        figure = Figure(figsize=inches)
        for panel in np.atleast_1d(figure.subplots(1, panels)):
            panel.imshow(picture)
            panel.set_title("step 1")
            panel.axis(axes)
        assert rules(drawn(figure, dpi=dpi, bbox_inches="tight")) == wanted


@pytest.mark.parametrize("form", ["GIF", "PNG"])
def test_an_animation_that_opens_blank_is_a_recording(rules, form):
    blank = Image.new("RGB", (160, 144), "white")
    frames = [screen(seed) for seed in range(3)]
    assert rules(saved(blank, form, save_all=True, append_images=frames)) == ["recording"]


@pytest.mark.parametrize("size", [(160, 144), (320, 288), (800, 720), (600, 400)])
@pytest.mark.parametrize("kind", ["line", "grey bars", "heat map"])
def test_charts_pass_even_in_a_consoles_shape(rules, size, kind):
    values = np.random.default_rng(0).random((9, 10))
    figure = Figure(figsize=np.divide(size, 100), dpi=100)
    axes = figure.subplots()
    if kind == "line":
        axes.plot(values.cumsum())
    elif kind == "grey bars":
        axes.bar(range(10), values[0], color=["#555", "#999", "#000"])
    else:
        axes.imshow(values, cmap="gray")
    assert rules(drawn(figure)) == []


@pytest.mark.parametrize("form", ["svg", "pdf"])
def test_vector_charts_pass(rules, form):
    figure = Figure()
    figure.subplots().plot([1, 3, 2])
    assert rules(drawn(figure, form)) == []


def test_noise_and_blank_pictures_pass(rules):
    assert rules(saved(Image.frombytes("RGB", (160, 144), noise(160 * 144 * 3)))) == []
    assert rules(saved(Image.new("RGB", (160, 144)))) == []


def test_compressed_metadata_is_read(scan):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Source", home("", "home"), zip=True)
    (finding,) = scan(saved(Image.new("L", (8, 8)), pnginfo=notes))
    assert (finding.rule, finding.key) == ("private-path", "metadata, line 1")
