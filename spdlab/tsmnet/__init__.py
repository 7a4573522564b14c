"""TSMNet (Kobler et al., 2022): the network, its training, and model files."""

from spdlab.tsmnet.model import TSMNet
from spdlab.tsmnet.storage import load_model, save_model
from spdlab.tsmnet.training import Training, train
