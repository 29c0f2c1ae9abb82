"""What the server of programs.py does once, so that the programs that it forks start sooner."""

import gc

import sb3_contrib  # noqa: F401
import torch._dynamo
import torch.utils.tensorboard

from audit.policies.torch_export import export_program

export_program(torch.nn.Identity(), (torch.zeros(1),))
gc.freeze()
