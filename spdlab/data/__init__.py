"""Recordings from arrays, files and the built-in data sets, and the label-ratio protocol."""

from spdlab.data.emg import load_emg
from spdlab.data.io.epochs import from_epochs, from_moabb
from spdlab.data.io.files import read_recordings
from spdlab.data.io.npz import save_recordings
from spdlab.data.matching import concatenate
from spdlab.data.myo import load_myo
from spdlab.data.protocol import balanced_subset, label_shift
from spdlab.data.recordings import Recordings, from_arrays
from spdlab.data.simulated import simulate, true_parameters
