from itertools import combinations

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

from gbench.notebook import definitions
from gbench.report import new_figure, save_figures, style
from tests.report import made_up

LONG = "some-provider/a-model-with-a-very-long-name-and-a-date-2026{:04}-v1:0"


plots, toolkit = definitions("04_figures"), definitions("toolkits")
STANDARD = [
    plots.cost_of_correct,
    plots.tokens_to_answer,
    plots.typical_answer,
    plots.success_by_model,
    plots.read_outcomes,
    plots.cost_against_success,
    plots.effort_per_run,
    plots.where_tokens_go,
]
TOOLKIT = [
    plots.tokens_to_answer,
    toolkit.correctness_by_model,
    toolkit.r2_f1,
    toolkit.a1_f1,
    toolkit.cost_per_correct,
    toolkit.correctness_against_cost,
    toolkit.baseline_against_optimized,
    toolkit.unauthorized_rows,
]


def drawn(data, drawings=STANDARD):
    figures = {drawing.__name__: drawing(data) for drawing in drawings}
    return {name: figure for name, figure in figures.items() if figure}


def boxes(figure):
    """Each text on the page, and where it is."""
    canvas = FigureCanvasAgg(figure)
    figure.draw_without_rendering()
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.findobj(Text))]
    for ax in figure.axes:
        low, high = ax.get_xlim()
        ticks = [tick for tick in ax.get_xticklabels() if low <= tick.get_position()[0] <= high]
        texts += [*ax.texts, *ticks, *ax.get_yticklabels(), ax._left_title, ax.xaxis.label]
    shown = [text for text in texts if text.get_text()]
    return [(text.get_text(), text.get_window_extent(canvas.get_renderer())) for text in shown]


def crowded():
    conditions = {
        f"an-enterprise-gateway-with-a-long-name-{i}": (5e4 * 2**i, 0.9) for i in range(8)
    }
    return made_up.table([LONG.format(i) for i in range(27)], conditions, ["r1"], runs=2)


def many_tasks():
    conditions = {
        f"{i}-an-enterprise-gateway-with-a-long-name": (5e4 * 2**i, 0.8) for i in range(5)
    }
    return made_up.table(conditions=conditions, tasks=map(LONG.format, range(200)), runs=1)


@pytest.mark.parametrize(
    ("runs", "drawings", "figures"),
    [
        (made_up.table, STANDARD, 7),
        (crowded, STANDARD, 7),
        (many_tasks, STANDARD, 6),
        (lambda: made_up.toolkit_table(["m1", "m2", "m3"]), TOOLKIT, 8),
        (lambda: made_up.toolkit_table([LONG.format(i) for i in range(27)]), TOOLKIT, 8),
    ],
    ids=[
        "one model",
        "27 models and 8 conditions",
        "200 tasks",
        "toolkits",
        "toolkits with 27 models",
    ],
)
def test_no_text_is_cut_off_or_lies_on_another(runs, drawings, figures):
    found = drawn(made_up.data(runs()), drawings)
    assert len(found) == figures
    for name, figure in found.items():
        texts = boxes(figure)
        assert figure.get_figheight() < 20, name
        for text, box in texts:
            assert all(figure.bbox.contains(*corner) for corner in box.corners()), (name, text)
        for (one, here), (other, there) in combinations(texts, 2):
            assert not here.padded(-1).overlaps(there.padded(-1)), (name, one, other)


@settings(max_examples=6)
@given(st.data())
def test_any_part_of_a_study_is_drawn_with_no_nan(picks):
    runs = made_up.toolkit_table(["m1", "m2", "reference/frugal"])
    kept = sorted(picks.draw(st.sets(st.sampled_from(list(runs.index)), min_size=2)))
    runs = runs.loc[kept]
    broke = sorted(picks.draw(st.sets(st.sampled_from(kept[1:]))))
    runs.loc[broke, ["error", "outcome", "correctness"]] = ["broke", None, None]
    data = made_up.data(runs)
    assume(len(data.runs))
    for name, figure in drawn(data, [*STANDARD, *TOOLKIT]).items():
        assert not any("nan" in text.get_text() for text in figure.findobj(Text)), name


def test_titles_follow_the_data():
    runs = made_up.table(conditions={"lean": (5e4, 1), "baseline": (5e4, 0)}, tasks=["r1"])
    runs.loc[runs["condition"].eq("lean"), "correctness"] = 100.0
    titles = {name: figure.get_label() for name, figure in drawn(made_up.data(runs)).items()}
    assert titles["read_outcomes"].endswith("correct was 100% under lean and 0% under baseline")
    assert "success_by_model" not in titles  # with one model and no write, it would say the same
    assert not {"tokens_to_answer", "typical_answer"} & set(titles)  # there is no pair


def intervals(figure):
    lines = [each for each in figure.axes[-1].collections if isinstance(each, LineCollection)]
    return [segment for each in lines for segment in each.get_segments() if len(segment) == 2]


def test_the_main_figure_draws_the_headlines_interval():
    data = made_up.data(made_up.table())
    finding = data.headline.comparison("lean", "exact").token_reduction.these_models
    first = intervals(plots.tokens_to_answer(data))[0]
    assert list(first[:, 0]) == pytest.approx([finding.low, finding.high])
    best = data.headline.ranking[0]
    first = plots.cost_of_correct(data).axes[0].collections[0].get_segments()[0]
    assert list(first[:, 0]) == pytest.approx([best.low, best.high])


def test_an_agent_whose_answers_are_partly_wrong_has_no_row_among_the_correct():
    runs = made_up.table(["reference/frugal", "reference/careless"], runs=1, tasks=["r1"])
    runs = runs.assign(
        outcome="solved", correctness=runs["model"].map(lambda m: 100 - 20 * ("care" in m))
    )
    labels = list(plots.paired_rows(made_up.data(runs)).label)
    assert labels == ["Median of 1 pair", "published bar, 2 pairs", "frugal (scripted)"]


def test_scripted_agents_are_marked_and_have_no_intervals():
    runs = made_up.table(["reference/frugal", "reference/thorough"], runs=1).assign(cost_usd=0.0)
    figures = drawn(made_up.data(runs))
    assert all("scripted agent" in figure.get_label().lower() for figure in figures.values())
    assert not any("$" in text.get_text() for f in figures.values() for text in f.findobj(Text))
    assert not intervals(figures["tokens_to_answer"])
    assert not intervals(figures["success_by_model"])


def test_scripted_agents_are_left_out_beside_language_models():
    models = made_up.table()
    both = pd.concat([models, made_up.table(["reference/frugal"], {"lean": (9, 0)}, runs=9)])
    alone, mixed = (plots.success_by_model(made_up.data(runs)) for runs in (models, both))
    assert mixed.get_label() == alone.get_label()


def test_a_run_with_no_table_counts_as_zero_f1():
    runs = made_up.table(conditions={"optimized": (5e4, 1)}, tasks=["r2"], runs=2)
    figure = toolkit.r2_f1(made_up.data(runs.assign(set_f1=[1.0, None])))
    assert figure.get_label() == "Mean F1 on r2 was 0.50 under optimized"


def test_an_earlier_analysis_leaves_no_figure_behind(tmp_path):
    figure, _ = new_figure("Earlier")
    save_figures({"r2_f1": figure}, tmp_path)
    for name in "effort_per_run.png", "mine.png":
        (tmp_path / "figures" / name).touch()
    runs = made_up.table().assign(error="broke", outcome=None, correctness=None)
    figures = {"effort_per_run": plots.draw(plots.effort_per_run, made_up.data(runs))}
    assert save_figures(figures, tmp_path) == {"effort_per_run": None}
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["mine.png"]


def test_long_names_stay_distinct():
    names = pd.Series([f"{'x' * 40}{middle}{'y' * 40}" for middle in "abc"] + ["short"])
    short = style.short_names(names)
    assert short.is_unique
    assert short.str.len().max() <= style.NAME_CHARS + 3


def test_a_difference_of_rounding_draws_no_bar():
    rows = pd.DataFrame({"y": [0], "weight": "bold", "condition": "lean"}).assign(
        token_reduction=-2e-16, token_reduction_low=None, token_reduction_high=None
    )
    ax = Figure().subplots()
    plots.saving_panel(ax, made_up.data(made_up.table()), rows)
    assert ax.get_xlim()[1] >= 1
