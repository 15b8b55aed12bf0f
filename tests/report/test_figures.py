from itertools import combinations

import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.text import Text

from gbench.report.figures import all_runs, gallery, matched, style
from gbench_lab.studies.toolkits import figures as toolkit
from tests.report import made_up

LONG = "some-provider/a-model-with-a-very-long-name-and-a-date-2026{:04}-v1:0"


def drawn(evidence):
    drawings = gallery.TOOLKIT if evidence.is_toolkit_study else gallery.GATEWAY
    figures = {drawing.__name__: drawing(evidence) for drawing in drawings}
    return {name: figure for name, figure in figures.items() if figure}


def boxes(figure):
    """Each text on the page, and where it is."""
    canvas = FigureCanvasAgg(figure)
    figure.draw_without_rendering()
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.findobj(Text))]
    for ax in figure.axes:
        low, high = ax.get_xlim()
        ticks = [tick for tick in ax.get_xticklabels() if low <= tick.get_position()[0] <= high]
        texts += [*ax.texts, *ticks, ax._left_title, ax.xaxis.label]
    shown = [text for text in texts if text.get_text()]
    return [(text.get_text(), text.get_window_extent(canvas.get_renderer())) for text in shown]


def crowded():
    conditions = {
        f"an-enterprise-gateway-with-a-long-name-{i}": (5e4 * 2**i, 0.9) for i in range(8)
    }
    return made_up.table([LONG.format(i) for i in range(27)], conditions, ["r1"], runs=2)


@pytest.mark.parametrize(
    ("runs", "figures"),
    [(made_up.table, 6), (crowded, 6), (lambda: made_up.toolkit_table(["m1", "m2", "m3"]), 8)],
    ids=["one model", "27 models and 8 conditions", "toolkits"],
)
def test_no_text_is_cut_off_or_lies_on_another(runs, figures):
    found = drawn(made_up.evidence(runs()))
    assert len(found) == figures
    for name, figure in found.items():
        texts = boxes(figure)
        for text, box in texts:
            assert all(figure.bbox.contains(*corner) for corner in box.corners()), (name, text)
        for (one, here), (other, there) in combinations(texts, 2):
            assert not here.padded(-1).overlaps(there.padded(-1)), (name, one, other)


def test_titles_follow_the_data():
    runs = made_up.table(conditions={"lean": (5e4, 1), "baseline": (5e4, 0)}, tasks=["r1"])
    titles = {name: figure.get_label() for name, figure in drawn(made_up.evidence(runs)).items()}
    assert (
        titles["success_by_model"] == "The success rate was 100% under lean and 0% under baseline"
    )
    assert not {"tokens_to_answer", "typical_answer"} & set(titles)  # there is no pair


def intervals(figure):
    lines = [each for each in figure.axes[-1].collections if isinstance(each, LineCollection)]
    return [segment for each in lines for segment in each.get_segments() if len(segment) == 2]


def test_the_main_figure_draws_the_headlines_interval():
    evidence = made_up.evidence(made_up.table())
    finding = evidence.headline.comparison("lean").token_reduction.these_models
    first = intervals(matched.tokens_to_answer(evidence))[0]
    assert list(first[:, 0]) == pytest.approx([finding.low, finding.high])


def test_scripted_agents_are_marked_and_have_no_intervals():
    runs = made_up.table(["reference/frugal", "reference/thorough"], runs=1).assign(cost_usd=0.0)
    figures = drawn(made_up.evidence(runs))
    assert all("scripted agent" in figure.get_label().lower() for figure in figures.values())
    assert not any("$" in text.get_text() for f in figures.values() for text in f.findobj(Text))
    assert not intervals(figures["tokens_to_answer"])
    assert not intervals(figures["success_by_model"])


def test_scripted_agents_are_left_out_beside_language_models():
    models = made_up.table()
    both = pd.concat([models, made_up.table(["reference/frugal"], {"lean": (9, 0)}, runs=9)])
    alone, mixed = (all_runs.success_by_model(made_up.evidence(runs)) for runs in (models, both))
    assert mixed.get_label() == alone.get_label()


def test_a_run_with_no_table_counts_as_zero_f1():
    runs = made_up.table(conditions={"optimized": (5e4, 1)}, tasks=["r2"], runs=2)
    figure = toolkit.r2_f1(made_up.evidence(runs.assign(set_f1=[1.0, None])))
    assert figure.get_label() == "Mean F1 on r2 was 0.50 under optimized"


def test_an_earlier_analysis_leaves_no_figure_behind(tmp_path):
    (tmp_path / "figures").mkdir()
    for name in "r2_f1.png", "mine.png":
        (tmp_path / "figures" / name).touch()
    runs = made_up.table().assign(error="broke", outcome=None, correctness=None)
    assert gallery.draw_all(made_up.evidence(runs), tmp_path) == {}
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["mine.png"]


def test_long_names_stay_distinct():
    names = pd.Series([f"{'x' * 40}{middle}{'y' * 40}" for middle in "abc"] + ["short"])
    short = style.short_names(names)
    assert short.is_unique
    assert short.str.len().max() <= style.NAME_CHARS + 3
