import struct

import mne
import numpy as np
from scipy.io import savemat

from spdlab.data.preprocessing import EpochingConfig

FILE_NAMES = ["a.edf", "a.bdf", "a.gdf", "a.vhdr", "a.set", "a_raw.fif"]


def make_raw(trials):
    """One trial a second after two of silence, with each one's class as the event 1 or 2."""
    signal = 1e-6 * np.pad(np.hstack(trials.X), [(0, 0), (512, 512)])
    info = mne.create_info(list(trials.channels), 256, "eeg")
    events = mne.Annotations(2 + np.arange(len(trials)), 0, (trials.labels + 1).astype(str))
    return mne.io.RawArray(signal, info, verbose="error").set_annotations(events)


def write_eeglab(raw, path):
    def make_records(**fields):
        return np.rec.fromarrays([np.array(v, object) for v in fields.values()], names=list(fields))

    annotations = raw.annotations
    event = make_records(
        type=annotations.description,
        latency=256 * annotations.onset + 1,
        duration=annotations.duration,
    )
    header = {"nbchan": 4, "pnts": raw.n_times, "trials": 1, "srate": 256.0, "xmin": 0.0}
    header |= {"chanlocs": make_records(labels=raw.ch_names), "event": event}
    savemat(path, {"EEG": header | {"data": 1e6 * raw.get_data()}})


def write_gdf(raw, path):
    """GDF 1.25, with records of one second in 16 bits."""
    n, signal = len(raw.ch_names), (1e8 * raw.get_data()).round().astype("<i2")

    def pack_per_channel(code, value):
        return struct.pack(f"<{code}", value) * n

    header = b"GDF 1.25" + b"X X".ljust(160) + b"2020010100000000"
    header += struct.pack("<q44xqIII", 256 * (n + 1), raw.n_times // 256, 1, 1, n)
    header += b"".join(name.encode().ljust(16) for name in raw.ch_names) + b" " * 80 * n
    header += b"uV".ljust(8) * n + pack_per_channel("d", -327.0) + pack_per_channel("d", 327.0)
    header += pack_per_channel("q", -32700) + pack_per_channel("q", 32700) + b" " * 80 * n
    header += pack_per_channel("i", 256) + pack_per_channel("i", 3) + bytes(32 * n)
    annotations = raw.annotations
    events = b"\1\0\1\0" + struct.pack("<I", len(annotations))
    events += (256 * annotations.onset + 1).astype("<u4").tobytes()
    events += np.array(annotations.description.tolist()).astype("<u2").tobytes()
    path.write_bytes(header + signal.reshape(n, -1, 256).swapaxes(0, 1).tobytes() + events)


def write_raw(raw, path):
    writers = {".set": write_eeglab, ".gdf": write_gdf}
    if path.suffix in writers:
        writers[path.suffix](raw, path)
    elif path.suffix == ".fif":
        raw.save(path, verbose="error")
    else:
        raw.export(path, verbose="error")
    return path


CONFIG = EpochingConfig(band=(8, 32), window=(0, 1))


ONSETS = 256 * (2 + np.arange(60))
FORMATS = ["a.edf", "a.bdf", "a.vhdr", "a.set", "a_raw.fif"]  # those with named events


def make_trigger(raw, codes, width=32):
    trigger = np.zeros(raw.n_times)
    trigger[ONSETS[:, None] + np.arange(width)] = codes[:, None]
    return trigger


def add_channel(raw, name, kind, signal):
    info = mne.create_info([name], 256, kind)
    return raw.add_channels([mne.io.RawArray(signal[None], info, verbose="error")], True)
