"""The `spdlab` command. Subcommands import their dependencies lazily, to keep `--help` fast."""

import argparse
import atexit
import gc
import json
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

import spdlab

IMAGE_SIGNATURES = {".png": b"\x89PNG", ".pdf": b"%PDF", ".svg": b"<?xml", ".eps": b"%!PS"}
IMAGE_SIGNATURES |= {".jpg": b"\xff\xd8", ".jpeg": b"\xff\xd8", ".tif": b"II", ".tiff": b"II"}


def run_comparison(args: argparse.Namespace) -> None:
    from spdlab.data.protocol import check_label_counts, check_ratio
    from spdlab.study.methods import resolve_methods

    check_ratio([] if args.ratio is None else args.ratio)
    if args.online and args.labels_per_class:
        raise ValueError("--online gives a stream no labels, so --labels-per-class must be 0.")
    check_label_counts([args.labels_per_class])
    resolve_methods(args.methods, {}, args.labels_per_class > 0)  # raises before the training
    _check_plot_path(args.plot, args.dataset)
    study, training = spdlab.study, spdlab.tsmnet.Training(device=args.device)
    fold = _open_dataset(args), args.subject, args.seed, args.session, args.protocol
    transfer = study.prepare(*fold, training, sys.stderr.isatty(), args.model, args.source_sessions)
    arguments = transfer, args.ratio, args.majority
    if args.online:
        methods = args.methods or tuple(spdlab.adaptation.LABEL_FREE)
        result = study.replay(*arguments, methods, args.online)
    else:
        result = study.compare(*arguments, args.methods, labels_per_class=args.labels_per_class)
    print(json.dumps(result.rows(), indent=2) if args.json else study.tables.one_run(result))
    if args.plot:
        spdlab.plots.save_comparison(result, args.plot)


def run_sweep(args: argparse.Namespace) -> None:
    from spdlab.data.io.writing import write_atomically
    from spdlab.study import reports
    from spdlab.study.sweeps import infer_design

    # Exit through an exception, as after Ctrl+C, so that joblib terminates its workers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if args.out:
        _check_output_path(args.out, args.dataset, spdlab.study.read_rows)
    if args.table:
        if args.table.suffix.lower() not in reports.MARKERS:
            raise ValueError(f"--table must end with .md or .tex, got {args.table.name}.")
        _check_output_path(args.table, [*filter(None, [args.out])], reports.check_is_table)
    _check_plot_path(args.plot, [*args.dataset, *filter(None, [args.out])])
    study, training = spdlab.study, spdlab.tsmnet.Training(device=args.device)
    dataset = _open_dataset(args)
    sessions = args.source_sessions, args.target_sessions
    design = infer_design(dataset, args.subjects, args.protocol, *sessions)
    print(study.tables.format_design(dataset, design), flush=True)
    names = "protocol majority model methods labels_per_class source_sessions target_sessions"
    options = {name: getattr(args, name) for name in names.split()}
    options |= {"training": training, "n_jobs": args.jobs, "progress": True}
    rows = study.sweep(dataset, args.subjects, args.ratios, args.seeds, **options)
    print(f"Model: {args.model}")  # before any file is written, in case that fails
    print(study.tables.one_sweep(dataset, study.means(rows), study.paired_differences(rows), rows))
    if args.out:
        with write_atomically(args.out) as file:
            file.write(study.to_csv(rows))
    if args.table:
        with write_atomically(args.table) as file:
            file.write(study.to_table(dataset, rows, args.table.suffix.lower()).encode())
    if args.plot:
        plots, methods = spdlab.plots, rows["method"].unique().tolist()
        figures = [plots.sweep_curve(rows)]
        if pairs := [(method, methods[0]) for method in methods[1:]]:
            figures.append(plots.differences(study.paired_differences(rows, pairs)))
        name = study.tables.shorten_name(dataset.name)
        plots.save(figures, args.plot, f"{name} ({dataset.kind}), {args.model} model")


def download_dataset(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from spdlab.data.catalogue import find_missing_subjects, open_dataset

    dataset = open_dataset(args.dataset, cohort=args.subjects, repair=True)
    if dataset.download and (missing := find_missing_subjects(args.dataset, dataset.subjects)):
        print(dataset.download.format_notice(len(missing)), flush=True)
        for subject in tqdm(missing, "Downloading and preparing", unit="subject"):
            dataset.load(subject)
    print(dataset.name, "is ready for offline use." if dataset.download else "needs no download.")


def serve_dashboard(args: argparse.Namespace) -> None:
    from spdlab.dashboard.server import run_server

    run_server(args.host, args.port)


def write_course(args: argparse.Namespace) -> None:
    from spdlab.course.copies import make_student_copy, write_lessons
    from spdlab.course.marking import configure_nbgrader, make_nbgrader_source

    convert = make_nbgrader_source if args.nbgrader else make_student_copy
    written, kept = write_lessons(args.directory, (lambda nb: nb) if args.solutions else convert)
    print(f"Wrote {len(written)} lesson(s) to {args.directory}.")
    if args.nbgrader:
        configure_nbgrader(args.directory)
    if kept:
        print(f"Kept {len(kept)} existing file(s): {', '.join(path.name for path in kept)}")


def _open_dataset(args: argparse.Namespace) -> spdlab.study.Dataset:
    names = "classes", "band", "window", "resample", "cohort", "channels", "stim_channel", "design"
    return spdlab.study.open_dataset(*args.dataset, **{name: getattr(args, name) for name in names})


def _check_output_path(path: Path, inputs: Sequence[str], check_content: Callable) -> None:
    """Raise, before any work starts, unless writing `path` can only replace an earlier output."""
    from spdlab.data.io.writing import resolve_writable_path

    if resolve_writable_path(path) in [Path(name).resolve() for name in inputs]:
        raise ValueError(f"{path} is an input file, and would be overwritten.")
    try:
        if path.exists() and path.stat().st_size:
            check_content(path)
    except ValueError as error:
        raise ValueError(f"{path} exists, and is not overwritten: {error}") from error


def _check_plot_path(path: Path | None, inputs: Sequence[str]) -> None:
    def check_signature(path: Path) -> None:
        with path.open("rb") as file:
            if not file.read(8).startswith(IMAGE_SIGNATURES[suffix]):
                raise ValueError(f"it is not a {suffix} image.")

    if path is not None:
        if (suffix := path.suffix.lower() or ".png") not in IMAGE_SIGNATURES:
            raise ValueError(f"--plot must end with {', '.join(IMAGE_SIGNATURES)}, got {suffix}.")
        _check_output_path(path, inputs, check_signature)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")  # one line, without the usage text


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="spdlab", description="Learn Riemannian domain adaptation, and check it.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(name: str, function: Callable, summary: str, *parents: _Parser) -> _Parser:
        command = commands.add_parser(name, help=summary, description=summary, parents=parents)
        command.set_defaults(function=function)
        command.suggest_on_error = True
        return command

    add = (shared := _Parser(add_help=False)).add_argument
    datasets = (
        "simulated (default), emg, myo, myo-even, bnci2015-001, physionet, a MOABB motor-imagery "
        "name, or your own .npz, .fif, .edf, .bdf, .gdf, .vhdr or .set files"
    )
    add("--dataset", nargs="+", default=["simulated"], metavar="D", help=datasets)
    protocols, models = ["cross-session", "cross-subject"], ["tsmnet", "tangent"]
    add("--protocol", choices=protocols, help="default: cross-session, given several sessions")
    add("--model", choices=models, default="tsmnet", help="TSMNet (default), or the tangent model")
    add("--majority", metavar="CLASS", help="not subsampled (default: the largest, or the last)")
    add("--classes", nargs="+", metavar="CLASS", help="the classes or events to include")
    add("--cohort", nargs="+", metavar="S", help="the subjects to include, also as sources")
    add("--band", nargs=2, type=float, metavar=("LOW", "HIGH"), help="band-pass filter, in Hz")
    add("--window", nargs=2, type=float, metavar=("START", "END"), help="seconds from each event")
    add("--resample", type=float, metavar="HZ", help="the new sampling frequency")
    add("--channels", nargs="+", metavar="NAME", help="default: all but bad and auxiliary ones")
    add("--stim-channel", metavar="NAME", help="the trigger channel of continuous files")
    design = "each file's subject and session: a pattern such as 'S{subject}R{session}', or a CSV"
    add("--design", metavar="D", help=design)
    add("--methods", nargs="+", metavar="M", help="default: all built-in ones")
    add("--source-sessions", nargs="+", metavar="S", help="default: all but the target")
    add("--device", default="cpu", help="the torch device for training (default: cpu)")
    add("--plot", type=Path, metavar="FILE", help="save a figure (.png, .pdf, .svg)")

    add = add_command("app", serve_dashboard, "serve the dashboard").add_argument
    add("--port", type=int, help="default: 8501, or the next free port")
    add("--host", default="127.0.0.1", help="0.0.0.0 serves the network (default: loopback only)")

    add = add_command("run", run_comparison, "compare methods on one target", shared).add_argument
    add("--subject", help="the target subject (default: the first)")
    add("--session", help="the target session (default: the last)")
    add("--ratio", type=float, help="label ratio in (0, 1] (default: 0.2, or 1 if imbalanced)")
    orders = ["recorded", "shuffled", "flipped", "by-class"]
    add("--online", nargs="?", const=orders[0], choices=orders, help="adapt online, in this order")
    add("--labels-per-class", type=int, default=0, metavar="K", help="for supervised calibration")
    add("--seed", type=int, default=0, help="for training and subsampling (default: 0)")
    add("--json", action="store_true", help="print the result rows as JSON")

    add = add_command("sweep", run_sweep, "compare over subjects and ratios", shared).add_argument
    add("--subjects", nargs="+", metavar="S", help="the target subjects (default: all)")
    add("--ratios", nargs="+", type=float, metavar="R", help="default: that of run, and 1")
    add("--target-sessions", nargs="+", metavar="S", help="default: each one that is not a source")
    add("--labels-per-class", nargs="+", type=int, default=[0], metavar="K", help="default: 0")
    add("--seeds", nargs="+", type=int, default=[0], metavar="N", help="default: 0")
    add("--jobs", type=int, default=-1, help="parallel folds (default: all cores, memory allowing)")
    add("--out", type=Path, metavar="FILE.csv", help="write the result rows")
    add("--table", type=Path, metavar="FILE", help="write the summary as a table (.md, .tex)")

    lessons = add_command("lessons", write_course, "write the notebooks; overwrites no file")
    lessons.add_argument("directory", type=Path, metavar="DIR")
    add = lessons.add_mutually_exclusive_group().add_argument
    add("--solutions", action="store_true", help="write the lecturer's copy, not the student's")
    add("--nbgrader", action="store_true", help="write an nbgrader source, with hidden tests")

    add = add_command("download", download_dataset, "download a public data set").add_argument
    add("dataset", metavar="D")
    add("--subjects", nargs="+", metavar="S", help="default: all")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = build_parser().parse_args(argv)
    # Importing torch creates many objects, which the collector would scan repeatedly.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # or it would scan them again on exit, for half a second
    try:
        args.function(args)
    except (ValueError, OSError) as error:
        from spdlab.data.validation import escape_controls

        sys.exit(f"spdlab: {escape_controls(' '.join(str(error).split()))}")
    except KeyboardInterrupt:
        sys.exit(130)
