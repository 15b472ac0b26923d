import pytest
from matplotlib.figure import Figure
from result_files import failed, lapmark_command, rows, save, steady

SIZES = (16, 256, 4096)
SWEEP = [row for n in SIZES for row in steady(f"scan/{n}", 3 * n)]


@pytest.fixture
def plot(tmp_path, capsys, monkeypatch):
    """Plots lists of rows, and returns the figure that was saved."""
    figures, savefig = [], Figure.savefig
    monkeypatch.setattr(
        Figure, "savefig", lambda self, path: (figures.append(self), savefig(self, path, dpi=40))
    )

    def run(files, *options, **context):
        paths = [save(tmp_path / f"{name}.json", entries, **context) for name, entries in files.items()]
        outcome = lapmark_command(capsys, "plot", *paths, "-o", tmp_path / "out.png", *options)
        assert (outcome.code, outcome.err) == (0, "")
        return figures[-1]

    return run


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()] if axes.get_legend() else []


def test_a_sweep_is_a_line_with_a_band_on_log_axes(plot):
    (axes,) = plot({"a": SWEEP}).axes
    assert list(axes.lines[0].get_xdata()) == list(SIZES)
    assert list(axes.lines[0].get_ydata()) == pytest.approx([3e-9 * n for n in SIZES])
    assert (axes.get_xscale(), axes.get_yscale(), len(axes.collections)) == ("log", "log", 1)


def test_even_steps_get_linear_axes_from_zero(plot):
    (axes,) = plot({"a": [row for n in range(1, 11) for row in rows(f"f/{n}", 100 + n)]}).axes
    assert (axes.get_xscale(), axes.get_yscale(), axes.get_ylim()[0]) == ("linear", "linear", 0)


def test_there_is_a_line_for_each_other_parameter_and_file(plot):
    entries = [row for k in (1, 2) for n in SIZES for row in rows(f"f/n:{n}/k:{k}", n * k)]
    assert legend(plot({"_old": entries, "new": entries}).axes[0]) == [
        f"k={k}, {file}" for file in ("_old", "new") for k in (1, 2)
    ]
    assert legend(plot({"a": entries}, "-x", "k").axes[0]) == [f"n={n}" for n in SIZES]


def test_families_can_share_a_panel(plot):
    entries = SWEEP + [row for n in SIZES for row in rows(f"sort/{n}", n)]
    assert [legend(axes) for axes in plot({"a": entries}, "--overlay").axes] == [["scan", "sort"]]


@pytest.mark.parametrize(
    ("coefficient", "entries"), [(3, ["fit: 3 ns \N{MULTIPLICATION SIGN} N"]), (0.5, [])]
)
def test_a_fit_is_drawn_only_if_its_n_is_the_argument(plot, coefficient, entries):
    fit = {"name": "scan_BigO", "big_o": "N", "real_coefficient": coefficient, "time_unit": "ns"}
    assert legend(plot({"a": [*SWEEP, fit]}).axes[0]) == entries


def test_a_gpu_family_also_gets_its_bandwidth_against_the_peak(plot):
    entries = [{**row, "bytes_per_second": 1e12, "lapmark": {"device": "H100"}} for row in SWEEP]
    _, bandwidth = plot(
        {"a": entries}, lapmark={"gpus": [{"name": "H100", "peak_bytes_per_second": 3e12}]}
    ).axes
    assert legend(bandwidth) == ["peak of H100: 3TB/s"]
    assert bandwidth.get_ylim()[1] > 3e12


def test_names_are_text_and_failures_are_not_zeros(plot):
    figure = plot({"a": rows("$\\broken{$\n", 5) + failed("b")})
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["$\\broken{$\\n"]
    assert "Not drawn: 1 failed or skipped" in figure.get_supxlabel()


def test_a_histogram_counts_what_lies_beyond_its_axis(plot):
    samples = [10 + at % 10 / 10 for at in range(99)] + [500]
    (axes,) = plot({"a": rows("a", 15, unit="us", lapmark={"samples": samples})}, "--kind=samples").axes
    assert legend(axes) == ["100 values, 1 beyond the axis"]
    assert sum(bar.get_height() for bar in axes.patches) == pytest.approx(0.99)


def test_changes_are_drawn_worst_first(plot):
    old = steady("a", 1) + steady("b", 1) + steady("c", 1)
    (axes,) = plot({"old": old, "new": steady("a", 1) + steady("b", 2) + failed("c")}, "--kind=change").axes
    assert [text.get_text() for text in axes.texts] == ["+100.0% slower", "failed", "+0.0% same"]


def test_compare_draws_beside_its_report(tmp_path, capsys):
    path = save(tmp_path / "a.json", SWEEP)
    assert lapmark_command(capsys, "compare", path, path, "--plot", tmp_path / "out.svg").code == 0
    assert "<svg" in (tmp_path / "out.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-y", "hits"], "no benchmark has a value for 'hits'"),
        (["-x", "n"], "the parameters are ['arg0']"),
        (["--kind=change"], "needs two files"),
        (["--kind=samples"], "no benchmark has samples"),
        (["-o", "missing/out.png"], "folder does not exist"),
    ],
)
def test_what_cannot_be_drawn_is_refused(tmp_path, capsys, options, message):
    path = save(tmp_path / "a.json", rows("f/1", 1) + rows("f/2", 2))
    outcome = lapmark_command(capsys, "plot", path, "-o", tmp_path / "out.png", *options)
    assert (outcome.code, (tmp_path / "out.png").exists()) == (2, False)
    assert message in outcome.err
