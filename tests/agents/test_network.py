import numpy as np
import torch

from audit.agents import network
from audit.agents.unroll import unroll, unroll_reference
from tests.agents.arenas import pictures


def test_the_distinct_patches_give_back_every_patch():
    screens = np.repeat(pictures(1), 400, 0).reshape(200, 2, 72, 80)
    changed = np.random.default_rng(1).integers(screens.size, size=3000)
    screens.reshape(-1)[changed] ^= 128  # single bits, and the highest: the hardest for a hash
    patches, _ = network.to_inputs({"pixels": screens})
    table, which = network.distinct(patches)
    assert torch.equal(table[which], patches)
    assert len(table) == len(patches.flatten(0, 1).unique(dim=0)) < which.numel() / 4


def test_reading_each_screen_once_has_the_values_and_gradients_of_reading_them_all():
    model = network.Network(["pixels"], 4, 8, 8, frames=2)
    pixels = pictures(6).reshape(3, 2, 72, 80)[[0, 1, 1, 2, 0, 0]]
    batch = network.to_inputs({"pixels": pixels})[0].unflatten(0, (3, 2))
    patches, drawn = network.distinct(batch)
    screens, shown = network.distinct(drawn)
    ours = model.read_distinct(patches, screens, shown[:, 1:])
    plain = model.read(model.embed(batch[:, 1:]))
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=1e-4)
    leaves, pull = [model.patch.weight, model.dense.weight], torch.randn_like(ours)
    gradients = (torch.autograd.grad(each, leaves, pull) for each in (ours, plain))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_a_patch_is_a_square_of_the_screen_in_every_frame():
    screens = np.random.default_rng(1).integers(256, size=(1, 3, 72, 80), dtype=np.uint8)
    patches, _ = network.to_inputs({"pixels": screens})
    assert patches[0, 12].tolist() == screens[0, :, 8:16, 16:24].ravel().tolist()


def test_the_unrolled_gru_has_the_values_and_gradients_of_torchs_cell():
    torch.manual_seed(1)
    cell = torch.nn.GRUCell(5, 4).double()
    drive, first = (
        torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in ((7, 3, 5), (3, 4))
    )
    keep = (torch.rand(7, 3) > 0.3).double()
    theirs, ours = unroll_reference(cell, drive, first, keep), unroll(cell, drive, first, keep)
    torch.testing.assert_close(ours, theirs)
    leaves, pull = [drive, first, *cell.parameters()], torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(y, leaves, pull) for y in (ours, theirs)))
